/* The requests of a Webcash server's API. Each releases the lock while it waits. No message of a
 * failure contains a secret. */
#ifndef CMILL_CLI_MINE_WEBCASH_SERVER_H
#define CMILL_CLI_MINE_WEBCASH_SERVER_H

#include "mine/miner_channel.h"
#include "mine/webcash/work.h"
#include "net/http.h"

/* Opens a channel as miner_open_channel does, and has it hide claim codes and preimages. */
cmill_status open_webcash_channel(miner *owner, channel *server, const server_url *url,
                                  cmill_error *error);

/* Fetches the server's target. It sets *date to the server's clock, as in http_reply. */
cmill_status fetch_target(channel *server, webcash_target *target, time_t *date,
                          cmill_error *error);

/* The outcome of a request that changes something. Only DONE says for certain what the request did.
 * Each of the others leaves a message in `error`. */
typedef enum {
    DONE,
    REFUSED,    /* The server says that the request is wrong. */
    FAILED,     /* This is a refusal or a passing fault; some servers give one status for both. */
    REPEATED,   /* An earlier try got through, though that may take a while to show. */
    UNANSWERED, /* No reply came, or the server was busy, or its reply made no sense. */
} server_answer;

/* This is the default of --timeout. webcash.org has been seen to take 30 s over a report, and other
 * requests may have to wait behind one. */
#define WEBCASH_TIMEOUT_SECONDS 60.0

/* Returns how long the server may take over a report. */
double report_timeout(const channel *server);

/* Returns the unit of the times for which the miner still waits and tries after a stop. */
double grace_unit(const channel *server);

/* After a stop, a coin that has been accepted is tried for this many of those units. */
#define ACCEPTED_GRACE 3.0

/* Reports a find. It sets *difficulty if the reply gives one. */
server_answer send_report(channel *server, const char *preimage, int64_t *difficulty,
                          cmill_error *error);

/* Asks the server to move the coin of `old_code` to `new_code`. */
server_answer send_replacement(channel *server, const char *old_code, const char *new_code,
                               cmill_error *error);

typedef struct {
    public_claim claim; /* for a live coin, the amount is replaced with the server's */
    enum { NEVER_SEEN, LIVE, SPENT } health;
} coin_query;

enum { COINS_IN_A_CHECK = 25 };

/* Asks the server about at most COINS_IN_A_CHECK coins, and sets the health of each. Unless the
 * answer `is_urgent`, a stop ends the wait for it. */
cmill_status check_coins(channel *server, coin_query *coins, size_t count, bool is_urgent,
                         cmill_error *error);

#endif
