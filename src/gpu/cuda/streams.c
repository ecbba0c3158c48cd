/* Queues transfers on a CUDA device's streams, and uses events to keep the streams in order with
 * each other and to implement fences. */
#include "gpu/cuda/streams.h"

#include "os/clock.h"

/* A copy smaller than this stays on the kernel stream. It takes about 10 microseconds, which is
 * what a wait between streams would cost. */
#define MIN_OVERLAPPED_BYTES (256 * KIB)

enum { MIN_SLEEP_NS = 20000, MAX_SLEEP_NS = 50000000 };

void cmill_cuda_back_off(uint64_t *waited_ns) {
    const uint64_t length = min_u64(MIN_SLEEP_NS + *waited_ns / 8, MAX_SLEEP_NS);
    sleep_nanoseconds(length);
    *waited_ns += length;
}

cmill_status cmill_streams_open(cuda_streams *streams, const cuda_api *cu, cmill_error *error) {
    streams->cu = cu;
    for (size_t role = 0; role < STREAM_COUNT; role++) {
        TRY(CUDA_CALL(cuStreamCreate, &streams->each[role].handle, CU_STREAM_NON_BLOCKING));
        TRY(CUDA_CALL(cuEventCreate, &streams->each[role].latest, CU_EVENT_DISABLE_TIMING));
    }
    return CMILL_OK;
}

void cmill_streams_synchronize(const cuda_streams *streams) {
    for (size_t role = 0; role < STREAM_COUNT; role++)
        if (streams->each[role].handle)
            streams->cu->cuStreamSynchronize(streams->each[role].handle);
}

void cmill_streams_close(cuda_streams *streams) {
    const cuda_api *cu = streams->cu;
    for (size_t role = 0; role < STREAM_COUNT; role++) {
        for (size_t i = 0; i < MAX_FENCES; i++)
            if (streams->fences[i].events[role])
                cu->cuEventDestroy(streams->fences[i].events[role]);
        if (streams->each[role].latest) cu->cuEventDestroy(streams->each[role].latest);
        if (streams->each[role].handle) cu->cuStreamDestroy(streams->each[role].handle);
    }
}

/* Makes the stream `waiter` wait for the first `commands` of the stream `other`. It uses the event
 * of the first fence that covers them, if there is one, so that it does not also wait for later
 * launches. */
static cmill_status await_commands(cuda_streams *streams, stream_role waiter, stream_role other,
                                   uint64_t commands, cmill_error *error) {
    const cuda_api *cu = streams->cu;
    const cuda_stream *source = &streams->each[other];
    uint64_t *awaited = &streams->each[waiter].awaited[other];
    if (waiter == other || commands <= source->done || commands <= *awaited) return CMILL_OK;
    CUevent event = source->latest;
    if (commands > source->fenced) {
        TRY(CUDA_CALL(cuEventRecord, event, source->handle));
        *awaited = source->queued;
    } else {
        uint64_t number = streams->fences_passed;
        while (streams->fences[number % MAX_FENCES].covered[other] < commands) number++;
        event = streams->fences[number % MAX_FENCES].events[other];
        *awaited = streams->fences[number % MAX_FENCES].covered[other];
    }
    return CUDA_CALL(cuStreamWaitEvent, streams->each[waiter].handle, event, 0);
}

/* Counts a command that is about to be queued, and makes it wait for the last command that used
 * each of its buffers. */
static cmill_status claim(cuda_streams *streams, stream_role role, const gpu_memory *const *buffers,
                          size_t count, cmill_error *error) {
    streams->each[role].queued++;
    const uint64_t command = streams->each[role].queued;
    for (size_t i = 0; i < count; i++) {
        cuda_buffer *buffer = buffers[i]->native;
        TRY(await_commands(streams, role, (stream_role)buffer->last_stream, buffer->last_command,
                           error));
        buffer->last_stream = role;
        buffer->last_command = command;
    }
    return CMILL_OK;
}

cmill_status cmill_streams_claim(cuda_streams *streams, const gpu_memory *const *buffers,
                                 size_t count, cmill_error *error) {
    return claim(streams, KERNEL_STREAM, buffers, count, error);
}

cmill_status cmill_streams_follow(cuda_streams *streams, CUstream other, cmill_error *error) {
    const cuda_api *cu = streams->cu;
    /* A wait refers to what its event had recorded when the wait was queued, so this event can
     * safely be recorded again. */
    CUevent event = streams->each[KERNEL_STREAM].latest;
    TRY(claim(streams, KERNEL_STREAM, NULL, 0, error));
    TRY(CUDA_CALL(cuEventRecord, event, other));
    return CUDA_CALL(cuStreamWaitEvent, kernel_stream(streams), event, 0);
}

cmill_status cmill_streams_upload(cuda_streams *streams, const gpu_memory *memory, uint64_t size,
                                  cmill_error *error) {
    const cuda_api *cu = streams->cu;
    const stream_role role = size < MIN_OVERLAPPED_BYTES ? KERNEL_STREAM : UPLOAD_STREAM;
    TRY(claim(streams, role, &memory, 1, error));
    return CUDA_CALL(cuMemcpyHtoDAsync, device_address(memory), memory->host, size,
                     streams->each[role].handle);
}

cmill_status cmill_streams_download(cuda_streams *streams, const gpu_memory *memory, uint64_t size,
                                    cmill_error *error) {
    const cuda_api *cu = streams->cu;
    const stream_role role = size < MIN_OVERLAPPED_BYTES ? KERNEL_STREAM : DOWNLOAD_STREAM;
    TRY(claim(streams, role, &memory, 1, error));
    return CUDA_CALL(cuMemcpyDtoHAsync, memory->host, device_address(memory), size,
                     streams->each[role].handle);
}

cmill_status cmill_streams_fence(cuda_streams *streams, cmill_error *error) {
    const cuda_api *cu = streams->cu;
    cuda_fence *fence = &streams->fences[streams->fences_placed % MAX_FENCES];
    streams->fences_placed++;
    for (size_t role = 0; role < STREAM_COUNT; role++) {
        cuda_stream *stream = &streams->each[role];
        fence->covered[role] = stream->queued;
        if (stream->fenced == stream->queued) continue;
        stream->fenced = stream->queued;
        if (!fence->events[role])
            TRY(CUDA_CALL(cuEventCreate, &fence->events[role], CU_EVENT_DISABLE_TIMING));
        TRY(CUDA_CALL(cuEventRecord, fence->events[role], stream->handle));
    }
    return CMILL_OK;
}

cmill_status cmill_streams_poll(cuda_streams *streams, bool *passed, cmill_error *error) {
    const cuda_fence *fence = &streams->fences[streams->fences_passed % MAX_FENCES];
    for (size_t role = 0; role < STREAM_COUNT; role++) {
        cuda_stream *stream = &streams->each[role];
        if (fence->covered[role] <= stream->done) continue;
        const CUresult state = streams->cu->cuEventQuery(fence->events[role]);
        if (state == CUDA_ERROR_NOT_READY) return CMILL_OK;
        TRY(cmill_cuda_check(streams->cu, state, "a queued command", error));
        stream->done = fence->covered[role];
    }
    streams->fences_passed++;
    *passed = true;
    return CMILL_OK;
}

cmill_status cmill_streams_drain(cuda_streams *streams, cmill_error *error) {
    uint64_t waited = 0;
    for (cuda_stream *stream = streams->each; stream < streams->each + STREAM_COUNT; stream++) {
        if (stream->done == stream->queued) continue;
        CUresult state = streams->cu->cuStreamQuery(stream->handle);
        while (state == CUDA_ERROR_NOT_READY) {
            cmill_cuda_back_off(&waited);
            state = streams->cu->cuStreamQuery(stream->handle);
        }
        TRY(cmill_cuda_check(streams->cu, state, "a queued command", error));
        stream->done = stream->queued;
        stream->fenced = stream->queued;
    }
    return CMILL_OK;
}
