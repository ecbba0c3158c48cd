/* The commands that do one job and end. Each is defined by a file in or under this folder. */
#ifndef CMILL_CLI_COMMANDS_JOB_COMMANDS_H
#define CMILL_CLI_COMMANDS_JOB_COMMANDS_H

#include "framework/command.h"

extern const command webcash_scan_command, webcash_verify_command;
extern const command ergo_scan_command, ergo_verify_command;
extern const command bittensor_scan_command, bittensor_verify_command;
extern const command integrate_command;
extern const command quin_new_command, quin_show_command, quin_run_command;
extern const command plaid_assign_command, plaid_index_command, plaid_search_command;
extern const command collection_add_command, collection_delete_command;
extern const command collection_update_metadata_command, collection_clear_command;
extern const command collection_search_command, collection_rerank_command;
extern const command collection_list_command, collection_get_command;
extern const command collection_info_command, collection_property_command;
extern const command collection_compact_command, collection_verify_command;
extern const command collection_import_command, collection_export_command;
extern const command devices_command, selftest_command, bench_command;

#endif
