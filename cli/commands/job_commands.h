/* The commands that do one job and end. Each is defined by a file in this folder. */
#ifndef CMILL_CLI_COMMANDS_JOB_COMMANDS_H
#define CMILL_CLI_COMMANDS_JOB_COMMANDS_H

#include "framework/command.h"

extern const command webcash_scan_command, webcash_verify_command;
extern const command ergo_scan_command, ergo_verify_command;
extern const command bittensor_scan_command, bittensor_verify_command;
extern const command integrate_command;
extern const command quin_new_command, quin_show_command, quin_run_command;
extern const command plaid_assign_command, plaid_index_command, plaid_search_command;
extern const command devices_command, selftest_command, bench_command;

#endif
