/* A Webcash server's API. These run without the lock, and their messages hold no secret. */
#ifndef CMILL_CLI_MINE_WEBCASH_SERVER_H
#define CMILL_CLI_MINE_WEBCASH_SERVER_H

#include "mine/webcash/work.h"
#include "net/http.h"

/* *date is the server's clock, as in http_reply. */
cmill_status fetch_target(channel *server, webcash_target *target, time_t *date,
                          cmill_error *error);

/* Only the first says for certain what a request did. The others leave a message. */
typedef enum {
    DONE,
    REFUSED,
    FAILED,   /* a refusal that may not last: some servers give one status for both */
    REPEATED, /* an earlier try got through, though that may take a while to show */
    UNANSWERED,
} server_answer;

/* A report's time limit, in the miner's timeouts. webcash.org has been seen to take 6 s over one,
 * and 27 s to refuse one. */
#define REPORT_TIMEOUT_FACTOR 3.5

/* *difficulty is set if the server gives a new one. */
server_answer send_report(channel *server, const char *preimage, int64_t *difficulty,
                          cmill_error *error);

server_answer send_replacement(channel *server, const char *old_code, const char *new_code,
                               cmill_error *error);

typedef struct {
    public_claim claim; /* a live coin's amount becomes the server's */
    enum { NEVER_SEEN, LIVE, SPENT } health;
} coin_query;

enum { COINS_IN_A_CHECK = 25 };

/* Asks about at most COINS_IN_A_CHECK. */
cmill_status check_coins(channel *server, coin_query *coins, size_t count, cmill_error *error);

#endif
