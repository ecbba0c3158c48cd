/* checkmill-mpi: the commands whose work the ranks of an MPI job can share. */
#include "commands/job_commands.h"
#include "framework/program.h"
#include "os/process.h"
#include "os/resources.h"
#include "ranks.h"

#include <string.h>

static rank_group *everyone;

static bool start(void) {
    everyone = ranks_start();
    return everyone->rank == 0;
}

/* Ranks that may run on the same CPUs divide them. A launcher may have bound each to its own, but
 * a quota is the whole host's. */
static uint64_t choose_threads(void) {
    const uint32_t usable = cmill_usable_cpus("");
    const host_place place = ranks_place(hash_of_allowed_cpus(usable));
    uint64_t threads = usable / place.count;
    if (place.index < usable % place.count) threads++;
    return max_u64(threads, 1);
}

/* Ranks that have selected the same GPUs take turns at them, or share them if they are too few. */
static void divide_gpus(cmill_context *context, uint64_t selected) {
    uint64_t signature = 0;
    FOR_EACH_GPU(device, selected) {
        const registry_entry *gpu = cmill_registry_entry(context->registry, device);
        signature = mix_bytes(signature, gpu->id, strlen(gpu->id));
        signature = mix_bytes(signature, gpu->info->pci, strlen(gpu->info->pci));
    }
    const host_place place = ranks_place(signature);
    const uint64_t turns = min_u64(place.count, (uint64_t)__builtin_popcountll(GPUS_OF(selected)));
    uint64_t turn = 0;
    FOR_EACH_GPU(device, selected) {
        if (turn++ % turns != place.index % turns) context->others_gpus |= DEVICE_BIT(device);
    }
}

/* The ranks wait for each other before each division, since one may have failed. */
static cmill_status make_context(invocation *use) {
    ranks_attach(use);
    TRY(everyone->allreduce(everyone, NULL, 0, REDUCE_SUM));
    const uint64_t threads = choose_threads();
    if (use->settings.threads == 0) use->settings.threads = threads;
    TRY(cmill_context_create(&use->settings, &use->context, use->error));
    cmill_context *context = use->context;
    context->ranks = everyone;

    uint64_t selected;
    TRY(cmill_registry_discover(context->registry, &context->selection,
                                &(gpu_waiter){.error = use->error}));
    TRY(cmill_registry_select(context->registry, &context->selection, &selected, use->error));
    TRY(everyone->allreduce(everyone, NULL, 0, REDUCE_SUM));
    divide_gpus(context, selected);
    return CMILL_OK;
}

/* A signal that comes after the output is in place changes nothing. */
static cmill_status settle(invocation *use, cmill_status status) {
    const cmill_status verdict = everyone->merge_status(everyone, status, &use->run, use->error);
    return verdict == CMILL_CANCELLED && status == CMILL_OK ? CMILL_OK : verdict;
}

int main(int argc, char **argv) {
    static const command *const commands[] = {&plaid_index_command, &plaid_assign_command, NULL};
    return run_program(&(program){commands, start, make_context, settle, ranks_leave}, argc, argv);
}
