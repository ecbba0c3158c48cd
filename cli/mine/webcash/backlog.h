/* The finds that wait to be reported. They are saved on a thread of their own, so that a slow disk
 * does not stall the hashing, and their number sets the pace of the hashing. */
#ifndef CMILL_CLI_MINE_WEBCASH_BACKLOG_H
#define CMILL_CLI_MINE_WEBCASH_BACKLOG_H

#include "mine/webcash/state.h"

/* Waits until no other thread uses the journal, and returns it with the miner's lock released. The
 * caller must not touch the shared state until it has called return_journal. */
journal *borrow_journal(webcash_miner *self);

/* Takes the lock again, and lets other threads use the journal. Returns `status`. */
cmill_status return_journal(webcash_miner *self, cmill_status status);

/* Takes over a batch's finds, to save them. */
void backlog_add(webcash_miner *self, unsaved_finds *finds);

/* This is the thread that saves the finds. `state` is the webcash_miner. */
void save_finds(void *state);

/* Returns whether more finds would be reported while they are young. If not, it tells the operator
 * now and then. */
bool backlog_has_room(webcash_miner *self);

/* Records that a find no longer waits. Returns its device, or NULL if that is not known. */
worker *backlog_remove(webcash_miner *self, int64_t id);

/* Records how long an accepted find took, from its report to its replacement. */
void backlog_note_pace(webcash_miner *self, double seconds);

/* Puts the balance and the numbers of waiting finds into the miner's status. */
void publish_figures(const webcash_miner *self);

#endif
