/* The commands that talk to a server. Each is defined in the folder of its workload. */
#ifndef CMILL_CLI_MINE_MINE_COMMANDS_H
#define CMILL_CLI_MINE_MINE_COMMANDS_H

#include "framework/command.h"

extern const command webcash_mine_command, webcash_export_command;
extern const command ergo_mine_command;
extern const command bittensor_mine_command;

#endif
