/* Streams an array from the host into a GPU's shards, so that the whole array never needs a second
 * copy on the host. */
#ifndef CMILL_SCHEDULER_UPLOAD_H
#define CMILL_SCHEDULER_UPLOAD_H

#include "scheduler/gpu_work.h"

typedef struct {
    const gpu_shards *shards;
    uint64_t items;
    /* Writes the items of `part` to `to`, in the form in which the device holds them. It runs on
     * many threads at once. */
    cmill_status (*stage)(const void *state, const work_lease *part, void *to);
    const void *state;
    uint64_t scratch_size; /* bytes that `stage` needs in part->scratch */
    uint64_t held;         /* bytes that count against the budget already */
} shard_upload;

/* Uploads the array. The only device of `gpu_call` must be the shards' GPU. If the user asked for
 * everything to be checked, all of the array is also read back and compared. */
cmill_status cmill_upload_run(api_call *gpu_call, const shard_upload *upload);

#endif
