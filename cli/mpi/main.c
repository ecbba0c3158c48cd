/* The entry point of checkmill-mpi, which has the commands whose work the ranks of an MPI job can
 * share. It divides each host's CPUs and GPUs among the ranks there. */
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

/* Returns this rank's share of the threads. Ranks that may run on the same CPUs divide them. A
 * launcher may have bound each rank to CPUs of its own, but a cgroup's quota is shared by the whole
 * host, so under a quota the hash is 0 and all the host's ranks divide it. */
static uint64_t choose_threads(void) {
    const uint32_t usable = cmill_usable_cpus("");
    const host_place place = ranks_place(hash_of_allowed_cpus(usable));
    uint64_t threads = usable / place.count;
    if (place.index < usable % place.count) threads++;
    return max_u64(threads, 1);
}

/* Deals out the GPUs among the ranks that have selected the same ones. If there are fewer GPUs than
 * ranks, ranks share them. */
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
        if (turn % turns != place.index % turns) context->others_gpus |= DEVICE_BIT(device);
        turn++;
    }
}

/* Creates this rank's context. An empty allreduce comes before each division as a barrier, since a
 * rank may have failed and would then not take part. */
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

/* Returns the status of the whole job. A signal that comes after the output is in place changes
 * nothing. */
static cmill_status merge_status(invocation *use, cmill_status status) {
    const cmill_status merged = everyone->merge_status(everyone, status, &use->run, use->error);
    return merged == CMILL_CANCELLED && status == CMILL_OK ? CMILL_OK : merged;
}

int main(int argc, char **argv) {
    static const command *const commands[] = {&plaid_index_command, &plaid_assign_command, NULL};
    const program self = {.commands = commands,
                          .start = start,
                          .make_context = make_context,
                          .merge_status = merge_status,
                          .leave = ranks_leave};
    return run_program(&self, argc, argv);
}
