/* The thread that settles the journal's finds, one at a time. */
#ifndef CMILL_CLI_MINE_WEBCASH_QUEUE_H
#define CMILL_CLI_MINE_WEBCASH_QUEUE_H

/* Settles finds until the miner stops, and then reports those that are left. `state` is the
 * webcash_miner. */
void settle_finds(void *state);

#endif
