/* Runs a miner from start to finish. The three mine commands share this, and each describes its own
 * part in a mining_plan. */
#ifndef CMILL_CLI_MINE_RUN_H
#define CMILL_CLI_MINE_RUN_H

#include "mine/workers.h"

/* Every mine command takes these options. */
extern const option miner_options[];

/* Every mine command knows these other names for options. */
#define MINER_ALIASES                                                                              \
    {"--device", "-d --devices"}, {"--api-bind", "--api-bind-http --apiport --api-port"},          \
        {"--log-file", "-l --logfile"}, {                                                          \
        "--log-protocol", "-P --protocol-dump"                                                     \
    }
extern const option_aliases miner_aliases[];

/* These are the rows of the options for connections, which `webcash export` takes too. */
#define CONNECTION_OPTIONS                                                                         \
    {"--timeout", "S", "how long a server may take to answer (default: 10; Webcash: 60)", 0},      \
        {"--ca-file", "FILE", "trust these certificate authorities, not the system's", 0},         \
        {"--tls-pin", "sha256//BASE64", "trust only this public key; put ; between several",       \
         OPTION_ONCE},                                                                             \
    {                                                                                              \
        "--proxy", "URL", "socks5h://HOST:PORT, http://HOST:PORT, or none", 0                      \
    }

#define USUAL_TIMEOUT_SECONDS 10.0

/* What a workload contributes to a miner. Each function is given the workload's own state. */
typedef struct {
    const char *name;
    double timeout;   /* the default of --timeout */
    bool has_journal; /* If this is set, so is the miner's state_folder. */
    /* This reads the command's options and opens what it needs, before any thread runs. */
    cmill_status (*open)(miner *owner, void *state);
    /* This starts the threads that talk to servers. */
    void (*connect)(void *state);
    /* This runs on each device's thread. */
    hashing_loop *hash;
    /* This reports what is left undone, once the threads have ended. It may be NULL. */
    void (*finish)(void *state);
    /* This is called after the threads have ended, and also if `open` fails. */
    void (*close)(void *state);
    size_t state_size; /* in bytes; the state starts as zeros */
} mining_plan;

/* Mines until a signal, a limit or a failure stops the miner. The caller does not hold the lock. */
cmill_status run_miner(invocation *use, const mining_plan *plan);

/* Sets up a miner with no threads, and takes its lock. A command that only queries a server can use
 * this by itself. `timeout` is the default of --timeout. Close the miner even if this fails. */
cmill_status miner_open(miner *self, invocation *use, const char *workload, double timeout);

/* Releases the lock, and frees the miner. */
void miner_close(miner *self);

#endif
