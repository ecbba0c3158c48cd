/* Settles one find. To settle a find is to report it to the server, and then to replace the secret
 * that the report revealed with a private one, or else to learn that the find is worthless. */
#ifndef CMILL_CLI_MINE_WEBCASH_SETTLE_H
#define CMILL_CLI_MINE_WEBCASH_SETTLE_H

#include "mine/webcash/finds.h"
#include "mine/webcash/state.h"

/* Settles a find, or takes it as far as it can before the miner stops. It updates find->state. */
void settle_find(webcash_miner *self, webcash_find *find);

/* Returns whether more finds should be reported. None should once --solutions is reached, or once a
 * report has been left unanswered. */
bool wants_reports(const webcash_miner *self);

#endif
