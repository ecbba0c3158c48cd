/* The stand-in CUDA driver's functions for streams, events and launches. */
#include "cuda_state.h"

#include <stdlib.h>
#include <string.h>

struct CUevent_st {
    CUstream stream;
    uint64_t tasks;
    command_clock clock;
};

CUstream stand_in_default_stream;

static bool stays_resident(const host_kernel *kernel) {
    return strstr(kernel->name, "_ring") || strcmp(kernel->name, "spin") == 0;
}

static bool has_resident_kernel(CUstream stream) {
    return queue_done(stream->queue) < stream->resident_task;
}

static CUresult check_stream(CUstream stream) {
    REQUIRE(stream, "the default stream waits for others");
    REQUIRE(stream->context == current_context, "a stream belongs to one device");
    return CUDA_SUCCESS;
}

CUresult begin_queueing(CUstream stream) {
    CHECK(begin_call());
    CHECK(check_stream(stream));
    REQUIRE(!has_resident_kernel(stream), "work was queued behind a live resident kernel");
    return CUDA_SUCCESS;
}

CUresult require_no_resident_kernel(const char *rule) {
    REQUIRE(current_context, "a call needs a current context");
    bool is_live = false;
    pthread_mutex_lock(&current_context->lock);
    for (CUstream stream = current_context->streams; stream; stream = stream->next)
        is_live |= has_resident_kernel(stream);
    pthread_mutex_unlock(&current_context->lock);
    REQUIRE(!is_live || current_context->lost, rule);
    return CUDA_SUCCESS;
}

CUresult synchronise_device(void) {
    const CUresult result =
        require_no_resident_kernel("freeing or loading waits for a live resident kernel");
    if (!current_context) return result;
    pthread_mutex_lock(&current_context->lock);
    for (CUstream stream = current_context->streams; stream; stream = stream->next)
        queue_await(stream->queue, queue_added(stream->queue));
    pthread_mutex_unlock(&current_context->lock);
    return result;
}

/* Asks whether a stream has reached a point. Only a success counts as a call, so that the count of
 * calls does not depend on how often the host polls. */
static CUresult query(const struct CUevent_st *point) {
    CHECK(check_stream(point->stream));
    CHECK(fatal_result());
    if (queue_done(point->stream->queue) < point->tasks) return CUDA_ERROR_NOT_READY;
    note_host_saw(&point->clock);
    return begin_call();
}

static struct CUevent_st end_of_stream(CUstream stream) {
    return (struct CUevent_st){stream, queue_added(stream->queue), clock_of_stream(stream)};
}

static void await_event(void *payload) {
    const struct CUevent_st *point = payload;
    queue_await(point->stream->queue, point->tasks);
}

static void run_launch(void *payload) {
    const grid_launch *grid = payload;
    run_grid(grid);
    kernel_hook *hook = stand_in.after_kernel;
    if (hook) hook(grid->kernel->name, grid->buffers);
    stand_in.finished_launches++;
}

static CUresult launch(CUfunction function, const unsigned shape[6], CUstream stream,
                       void **arguments) {
    const bool is_resident = stays_resident((const host_kernel *)function);
    CHECK(begin_queueing(stream));
    CHECK(
        require_no_resident_kernel("a launch waits for the resident kernel that fills the device"));
    REQUIRE(shape[0] > 0 && shape[3] == BLOCK_THREADS &&
                shape[1] * shape[2] * shape[4] * shape[5] == 1,
            "a launch needs blocks of the size that its kernel was built for");
    REQUIRE(!is_resident || !stand_in.watchdog, "a display's watchdog kills a resident kernel");
    if (is_resident && stand_in.refuses_ring) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    grid_launch grid = {(const host_kernel *)function, shape[0], .lost = &current_context->lost};
    memcpy(grid.params, arguments[0], grid.kernel->params_size);
    for (size_t i = 0; i < grid.kernel->buffer_count; i++) {
        const CUdeviceptr address = *(const CUdeviceptr *)arguments[1 + i];
        REQUIRE(is_allocated(address, 1, ON_DEVICE | PINNED),
                "a kernel was given a pointer to no live memory of its device");
        if (!is_resident) CHECK(note_use(stream, address));
        grid.buffers[i] = (void *)address;
    }
    if (is_resident)
        stand_in.resident_launches++;
    else
        stand_in.launches++;
    const uint64_t task = queue_add(stream->queue, run_launch, &grid, sizeof grid);
    if (is_resident) stream->resident_task = task;
    return CUDA_SUCCESS;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **arguments, void **extra) {
    (void)shared;
    (void)extra;
    return launch(function, (unsigned[]){grid_x, grid_y, grid_z, block_x, block_y, block_z}, stream,
                  arguments);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    CHECK(begin_call());
    REQUIRE(flags == CU_STREAM_NON_BLOCKING, "a blocking stream waits for the default one");
    *stream = zeroed(sizeof **stream);
    pthread_mutex_lock(&current_context->lock);
    if (current_context->stream_numbers == UINT64_MAX) abort();
    const size_t number = (size_t)__builtin_ctzll(~current_context->stream_numbers);
    current_context->stream_numbers |= (uint64_t)1 << number;
    **stream = (struct CUstream_st){current_context, queue_create(),
                                    .next = current_context->streams, .number = number};
    current_context->streams = *stream;
    pthread_mutex_unlock(&current_context->lock);
    stand_in.live_objects++;
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream) {
    const struct CUevent_st end = end_of_stream(stream);
    return query(&end);
}

/* The wait is for what the event holds now, even if it is recorded again. */
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    CHECK(begin_queueing(stream));
    REQUIRE(flags == 0 && event && event->stream,
            "a wait for an event never recorded does nothing");
    note_stream_waits(stream, &event->clock);
    queue_add(stream->queue, await_event, event, sizeof *event);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    CHECK(check_stream(stream));
    const struct CUevent_st end = end_of_stream(stream);
    queue_await(stream->queue, end.tasks);
    return query(&end);
}

CUresult cuStreamDestroy(CUstream stream) {
    CHECK(check_stream(stream));
    pthread_mutex_lock(&current_context->lock);
    CUstream *link = &current_context->streams;
    while (*link != stream) link = &(*link)->next;
    *link = stream->next;
    current_context->stream_numbers &= ~((uint64_t)1 << stream->number);
    pthread_mutex_unlock(&current_context->lock);
    queue_destroy(stream->queue);
    free(stream);
    stand_in.live_objects--;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    (void)flags;
    CHECK(begin_call());
    *event = zeroed(sizeof **event);
    stand_in.live_objects++;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    if (stream == CU_STREAM_LEGACY) stream = stand_in_default_stream;
    CHECK(begin_queueing(stream));
    CHECK(require_no_resident_kernel("an event may wait for a resident kernel on another stream"));
    *event = end_of_stream(stream);
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
    return query(event);
}

CUresult cuEventDestroy(CUevent event) {
    free(event);
    stand_in.live_objects--;
    return CUDA_SUCCESS;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
