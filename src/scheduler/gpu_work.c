/* Sets up a GPU's session: it sizes and allocates the slots' buffers, and finds the data that the
 * GPU keeps between calls. */
#include "scheduler/gpu_work.h"

#include "os/memory.h"

/* A transfer this long runs at the bus's full rate, and longer ones only cost pinned memory. */
#define MAX_STAGED_BYTES (32 * MIB)
#define MAX_UNSTAGED_BYTES (256 * MIB)

/* Returns the most grains for which a buffer takes no more than `bytes`. */
static uint64_t grains_within(uint64_t bytes, buffer_need need) {
    if (need.per_grain == 0) return UINT64_MAX;
    return (bytes - min_u64(bytes, need.fixed)) / need.per_grain;
}

cmill_status cmill_session_allocate_buffers(gpu_session *session, launch_shape shape,
                                            const buffer_need *needs, size_t count, uint64_t held) {
    cmill_error *error = session->waiter.error;
    uint64_t grains =
        min_u64(shape.max_steps / shape.grain, divide_up(session->stage->length, shape.grain));
    uint64_t fixed = 0, per_grain = 0; /* These are totals over all the buffers of all slots. */
    for (const buffer_need *need = needs; need < needs + count; need++) {
        fixed += session->slot_count * need->fixed;
        per_grain += session->slot_count * need->per_grain;
        const uint64_t largest = min_u64(session->traits->info->largest_buffer,
                                         need->is_unstaged ? MAX_UNSTAGED_BYTES : MAX_STAGED_BYTES);
        grains = min_u64(grains, grains_within(largest, *need));
    }
    /* Launches of a single grain must fit in the budget and on the device. */
    TRY(cmill_require_budget(session->context,
                             max_u64(held + fixed + per_grain, stage_min_memory(session->stage)),
                             error));
    const uint64_t free_memory = cmill_queue_free_memory(session->queue);
    if (fixed + per_grain > free_memory)
        return FAIL(error, CMILL_ERROR_TOO_LARGE, "working buffers need %s but at most %s is free",
                    cmill_size_text(fixed + per_grain).text, cmill_size_text(free_memory).text);
    /* Take only half of the memory that looks free, since the display and the driver need some. */
    const uint64_t room = min_u64(session->context->budget - held, free_memory / 2);
    grains = max_u64(
        min_u64(grains, grains_within(room, (buffer_need){.fixed = fixed, .per_grain = per_grain})),
        1);

    session->shape = (launch_shape){shape.grain, grains * shape.grain, shape.fill};
    for (gpu_slot *slot = session->slots; slot < session->slots + session->slot_count; slot++)
        for (size_t i = 0; i < count; i++) {
            const uint64_t size = needs[i].fixed + grains * needs[i].per_grain;
            const memory_kind kind = needs[i].is_unstaged ? MEMORY_ON_DEVICE : MEMORY_STAGED;
            if (size)
                TRY(cmill_queue_allocate(session->queue, round_up(size, 4), kind, &slot->buffers[i],
                                         &session->waiter));
        }
    return CMILL_OK;
}

cmill_status cmill_session_use_copy(gpu_session *session, gpu_copies *copies) {
    session->shards = cmill_copies_find(copies, session->traits->device);
    if (session->shards && session->shards->queue == session->queue) return CMILL_OK;
    /* A copy is lost only when its queue fails, and waiting on the queue returns the reason. */
    TRY(cmill_queue_wait(session->queue, 0, &session->waiter));
    return FAIL(session->waiter.error, CMILL_ERROR_DEVICE, "it lost the data that it was given");
}
