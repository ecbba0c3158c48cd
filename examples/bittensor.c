/* Looks for a Bittensor registration proof. A progress callback cancels the scan after 48 seconds,
 * when its block would be too old to use. */
#include <checkmill.h>

#include <inttypes.h>
#include <stdio.h>

static bool still_fresh(const cmill_progress *progress, void *user) {
    (void)user;
    return progress->seconds < 48;
}

int main(void) {
    const uint8_t block_hash[32] = {0xb1, 0x0c}; /* stands for the hash of the latest block */
    uint8_t key[32], prefix[CMILL_BITTENSOR_PREFIX_SIZE];
    const cmill_bittensor_job job = {
        .struct_size = sizeof job, .prefix = prefix, .difficulty = 100000, .count = UINT64_MAX};
    cmill_bittensor_find find;
    cmill_run run = {.struct_size = sizeof run, .progress = still_fresh};

    cmill_error error;
    cmill_context *context;
    cmill_status status = cmill_context_create(NULL, &context, &error);
    if (status == CMILL_OK)
        status = cmill_bittensor_parse_key("5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY", key,
                                           &error);
    if (status == CMILL_OK)
        status = cmill_bittensor_prepare(1, block_hash, key, key, prefix, &error);
    if (status == CMILL_OK) status = cmill_bittensor_scan(context, &job, &find, &run, &error);
    cmill_context_destroy(context);
    if (status != CMILL_OK) {
        fprintf(stderr, "%s, after %" PRIu64 " tries\n", error.message, run.done);
        return 1;
    }

    if (find.found) printf("nonce %" PRIu64 " in %.3f s\n", find.nonce, run.seconds);
    return 0;
}
