/* Tracks which commands are certain to end before which others. If commands of two streams use one
 * allocation and nothing orders them, that breaks a rule, even if they happen to run in the right
 * order. */
#include "cuda_state.h"

static void merge(command_clock *into, const command_clock *from) {
    for (size_t i = 0; i < MAX_STREAMS; i++)
        into->stamps[i] = max_u64(into->stamps[i], from->stamps[i]);
}

command_clock clock_of_stream(CUstream stream) {
    pthread_mutex_lock(&current_context->lock);
    const command_clock clock = stream->clock;
    pthread_mutex_unlock(&current_context->lock);
    return clock;
}

void note_stream_waits(CUstream stream, const command_clock *clock) {
    pthread_mutex_lock(&current_context->lock);
    merge(&stream->clock, clock);
    pthread_mutex_unlock(&current_context->lock);
}

void note_host_saw(const command_clock *clock) {
    pthread_mutex_lock(&current_context->lock);
    merge(&current_context->seen_by_host, clock);
    pthread_mutex_unlock(&current_context->lock);
}

CUresult note_use(CUstream stream, uintptr_t address) {
    pthread_mutex_lock(&current_context->lock);
    merge(&stream->clock, &current_context->seen_by_host);
    last_use *last = last_use_of(address);
    const bool is_ordered = stream->clock.stamps[last->stream] >= last->stamp;
    stream->clock.stamps[stream->number] = ++current_context->stamps;
    *last = (last_use){stream->number, current_context->stamps};
    pthread_mutex_unlock(&current_context->lock);
    REQUIRE(is_ordered, "two streams use one allocation, and neither waits for the other");
    return CUDA_SUCCESS;
}
