/* The loop that the three mine commands share. */
#ifndef CMILL_CLI_MINE_RUN_H
#define CMILL_CLI_MINE_RUN_H

#include "mine/workers.h"

extern const option miner_options[];

#define CA_FILE_OPTION                                                                             \
    { "--ca-file", "FILE", "trust these certificate authorities, not the system's", 0 }
#define TIMEOUT_OPTION                                                                             \
    { "--timeout", "S", "how long a server may take to answer (default: 10)", 0 }

typedef struct {
    const char *name;
    /* Reads the command's options and opens what it needs. No thread runs yet. */
    cmill_status (*open)(miner *owner, void *state);
    /* Spawns the threads that talk to servers. */
    void (*connect)(void *state);
    hashing_loop *hash;
    /* After the threads have ended; also after a failed `open`. */
    void (*close)(void *state);
    size_t state_size; /* it starts as zeros */
} mining_plan;

cmill_status run_miner(invocation *use, const mining_plan *plan);

/* A miner with no threads, for a command that only asks a server. It comes locked. */
cmill_status miner_open(miner *self, invocation *use, const char *workload);
void miner_close(miner *self);

#endif
