/* The journal of Webcash finds. No find is ever deleted from it. Each goes through these states:
 *
 *     found -> sent -> accepted -> replaced
 *       |       |         `-> taken
 *       `-------+-> stale
 *               `-> refused
 *
 * A stale or refused find becomes "sent" again if the server turns out to have its coin.
 *
 * A find has two claim codes. The revealed code is part of the preimage, so reporting the find
 * shows it to the server. The private code is the one that replaces it. Both are saved together,
 * before the report, so nothing more has to reach the disk for the coin to be safe: the server can
 * always say which of the two holds the coin.
 */
#ifndef CMILL_CLI_MINE_WEBCASH_FINDS_H
#define CMILL_CLI_MINE_WEBCASH_FINDS_H

#include "mine/journal.h"
#include "mine/webcash/work.h"

typedef enum {
    FIND_FOUND,    /* It has not been reported. */
    FIND_SENT,     /* The server may have seen its report. */
    FIND_ACCEPTED, /* The server has the coin, and may have seen the replacement. */
    FIND_REPLACED, /* The private code holds the coin. */
    FIND_TAKEN,    /* The revealed code was spent, but not by this miner. */
    FIND_STALE,    /* The target or the time moved on before it was accepted. */
    FIND_REFUSED,  /* The server rejected it. */
} find_state;

/* A find counts as young for this long, since some servers accept a timestamp for only five
 * minutes. */
enum { YOUNG_SECONDS = 240 };

typedef struct {
    int64_t id; /* 0 for no find */
    find_state state;
    bool was_sent; /* whether it had ever been sent when it was read */
    work_terms terms;
    preimage_text preimage;
    claim_code revealed_code, private_code;
    public_claim revealed, private; /* the codes' public forms, set when a find is read */
} webcash_find;

/* These open the journal in `folder`, for writing or for reading. Each fails if the journal has
 * finds for a server other than `server`. For reading, `server` may be NULL to allow any. */
cmill_status finds_open(journal *self, const char *folder, const char *server, cmill_error *error);
cmill_status finds_open_to_read(journal *self, const char *folder, const char *server,
                                cmill_error *error);

/* Adds a new find, and sets its id. Call it between journal_begin and journal_commit. */
cmill_status finds_add(journal *self, webcash_find *find, cmill_error *error);

/* Writes the find's state to the journal. */
cmill_status finds_mark(journal *self, const webcash_find *find, cmill_error *error);

/* Reads the oldest find in `state` whose id is above `after`. It sets find->id to 0 if there is
 * none. */
cmill_status finds_next(journal *self, find_state state, int64_t after, webcash_find *find,
                        cmill_error *error);

/* Reads the oldest unreported find whose timestamp is `since` or later. If there is none, it reads
 * the newest unreported find. */
cmill_status finds_next_young(journal *self, int64_t since, webcash_find *find, cmill_error *error);

/* Counts the finds in `state`. */
cmill_status finds_count(journal *self, find_state state, int64_t *count, cmill_error *error);

/* Adds the worth of the replaced finds to *balance. */
cmill_status finds_add_up(journal *self, int64_t *balance, cmill_error *error);

typedef cmill_status find_visitor(void *state, const webcash_find *find, cmill_error *error);

/* Visits the latest `max_count` finds that were sent and then became stale or refused. */
cmill_status finds_visit_lost(journal *self, int64_t max_count, find_visitor *visit, void *state,
                              cmill_error *error);

typedef struct {
    bool is_unreadable; /* Only the find's id is then known. */
    bool in_revealed_code, in_private_code;
} find_damage;

typedef cmill_status checked_find_visitor(void *state, const webcash_find *find, find_damage damage,
                                          cmill_error *error);

/* Visits every find, oldest first, and checks its codes for damage. The revealed code is checked
 * against the preimage. The private code is checked by its form, its amount and its hash, if it has
 * one. */
cmill_status finds_check_all(journal *self, checked_find_visitor *visit, void *state,
                             cmill_error *error);

#endif
