/* The journal of Webcash finds. No find is ever deleted from it.
 *
 *     found -> sent -> accepted -> replaced
 *       |       |         `-> taken
 *       `-------+-> stale
 *               `-> refused
 *
 * The last two become "sent" again if the server turns out to have the coin.
 *
 * A find is saved with the secret that will replace it, so once it is reported nothing more has to
 * reach the disk for the coin to be safe: the server can say which of the two holds it.
 */
#ifndef CMILL_CLI_MINE_WEBCASH_FINDS_H
#define CMILL_CLI_MINE_WEBCASH_FINDS_H

#include "mine/journal.h"
#include "mine/webcash/work.h"

typedef enum {
    FIND_FOUND,
    FIND_SENT,     /* the server may have seen it */
    FIND_ACCEPTED, /* its replacement may have been sent */
    FIND_REPLACED,
    FIND_TAKEN, /* spent with the revealed code, but not by this miner */
    FIND_STALE,
    FIND_REFUSED,
} find_state;

typedef struct {
    int64_t id; /* 0 for no find */
    find_state state;
    work_terms terms;
    preimage_text preimage;
    claim_code revealed_code, private_code; /* the preimage holds the first */
    public_claim revealed, private;         /* filled in when a find is read */
} webcash_find;

/* Each fails if the journal has finds of another server than `server`, which for the second may be
 * NULL. */
cmill_status finds_open(journal *self, const char *folder, const char *server, cmill_error *error);
cmill_status finds_open_to_read(journal *self, const char *folder, const char *server,
                                cmill_error *error);

/* Between journal_begin and journal_commit. */
cmill_status finds_add(journal *self, const webcash_find *find, cmill_error *error);

cmill_status finds_mark(journal *self, const webcash_find *find, cmill_error *error);

/* The oldest find in a state whose id is above `after`. */
cmill_status finds_next(journal *self, find_state state, int64_t after, webcash_find *find,
                        cmill_error *error);

/* Of those not yet sent, the oldest stamped `since` or later, else the newest. */
cmill_status finds_next_young(journal *self, int64_t since, webcash_find *find, cmill_error *error);

cmill_status finds_count(journal *self, find_state state, int64_t *count, cmill_error *error);

typedef cmill_status find_visitor(void *state, const webcash_find *find, cmill_error *error);

/* The latest that were sent and came to nothing. */
cmill_status finds_visit_lost(journal *self, int64_t most, find_visitor *visit, void *state,
                              cmill_error *error);

typedef struct {
    bool is_unreadable; /* Only the find's id is then known. */
    bool in_revealed_code, in_private_code;
} find_damage;

typedef cmill_status checked_find_visitor(void *state, const webcash_find *find, find_damage damage,
                                          cmill_error *error);

/* Visits every find, oldest first, and checks its codes: the revealed one against the preimage, and
 * the private one by its form, its amount and its hash, if it has one. */
cmill_status finds_check_all(journal *self, checked_find_visitor *visit, void *state,
                             cmill_error *error);

#endif
