/* Lists checkmill's commands, in the order in which the help shows them. */
#include "commands.h"

#include "commands/job_commands.h"
#include "mine/mine_commands.h"
#include "serve/serve.h"

const command *const all_commands[] = {
    &webcash_mine_command,
    &webcash_export_command,
    &webcash_scan_command,
    &webcash_verify_command,
    &ergo_mine_command,
    &ergo_scan_command,
    &ergo_verify_command,
    &bittensor_mine_command,
    &bittensor_scan_command,
    &bittensor_verify_command,
    &integrate_command,
    &quin_new_command,
    &quin_show_command,
    &quin_run_command,
    &plaid_assign_command,
    &plaid_index_command,
    &plaid_search_command,
    &collection_add_command,
    &collection_delete_command,
    &collection_update_metadata_command,
    &collection_search_command,
    &collection_rerank_command,
    &collection_list_command,
    &collection_get_command,
    &collection_info_command,
    &collection_property_command,
    &collection_compact_command,
    &collection_verify_command,
    &collection_clear_command,
    &collection_import_command,
    &collection_export_command,
    &serve_command,
    &devices_command,
    &selftest_command,
    &bench_command,
    NULL,
};
