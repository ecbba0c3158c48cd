/* Where a pool or node posts the job, and the devices leave what they find. */
#ifndef CMILL_CLI_MINE_ERGO_DISPATCHER_H
#define CMILL_CLI_MINE_ERGO_DISPATCHER_H

#include "mine/ergo/nonces.h"
#include "mine/journal.h"
#include "mine/workers.h"

enum { MAX_WAITING_FINDS = 1024 };

typedef struct {
    ergo_work job;
    uint64_t era; /* the board's, when the job was taken */
    cmill_ergo_solution solution;
} ergo_find;

typedef struct {
    miner *miner;
    uint32_t rows; /* 0 for mainnet's */
    bool builds_ahead;
    uint64_t salt;
    journal sent;
    nonce_book nonces;

    bool has_job, has_height; /* the second stays, so that tables are built while reconnecting */
    bool is_used_up;
    ergo_work job;
    uint64_t era; /* finds of an earlier one are void */

    ergo_find finds[MAX_WAITING_FINDS];
    size_t first_find, find_count;
    void (*wake_sender)(void *sender); /* may be NULL */
    void *sender;
} ergo_board;

cmill_status board_open(ergo_board *self, const char *folder, cmill_error *error);

/* A new height or prefix voids older jobs whatever is said. */
void board_post(ergo_board *self, const ergo_work *job, bool voids_older);
void board_withdraw(ergo_board *self, bool voids_finds);

/* Fills in a scan of at most `tries` unused nonces. False if the job has none left. */
bool board_claim(ergo_board *self, uint64_t tries, cmill_ergo_job *scan);

void board_add_find(ergo_board *self, const ergo_find *find);

/* Gives the oldest find that still counts and was never sent before, once it is in the journal. */
bool board_take_find(ergo_board *self, ergo_find *find);

/* Tells the operator and the journal. `reason` may be NULL. */
void board_settle(ergo_board *self, const ergo_find *find, verdict outcome, const char *reason);

/* A winner of the present job that an earlier run sent and heard nothing of. */
bool board_recall_find(ergo_board *self, ergo_find *find);

uint32_t board_rows(const ergo_board *self, uint32_t height);

#endif
