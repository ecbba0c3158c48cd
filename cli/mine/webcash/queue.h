/* Takes the journal's finds through their settlement, so that none holds up the others. */
#ifndef CMILL_CLI_MINE_WEBCASH_QUEUE_H
#define CMILL_CLI_MINE_WEBCASH_QUEUE_H

/* This is the thread that settles the finds. `state` is the webcash_miner. */
void settle_finds(void *state);

/* Tells the operator about the finds that are left in the journal, once the threads have ended. It
 * fails the miner if an accepted coin still has the secret that its report revealed. */
void report_unsettled(void *state);

#endif
