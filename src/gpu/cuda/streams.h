/* A device's streams, which let copies run beside kernels, and its fences.
 *
 * Large uploads have one stream, large downloads another, and all else a third. The results are
 * those of a single queue, because a command waits for the last one that used any of its buffers,
 * and a fence passes only when every stream has reached it.
 */
#ifndef CMILL_GPU_CUDA_STREAMS_H
#define CMILL_GPU_CUDA_STREAMS_H

#include "gpu/cuda/api.h"

typedef enum { KERNEL_STREAM, UPLOAD_STREAM, DOWNLOAD_STREAM, STREAM_COUNT } stream_role;

/* The numbers count commands, from the stream's first. */
typedef struct {
    CUstream handle;
    CUevent latest; /* for another stream to wait for commands that no fence covers yet */
    uint64_t queued, fenced, done;
    uint64_t awaited[STREAM_COUNT]; /* of each other stream, by this one */
} cuda_stream;

/* A fence has an event only on the streams that it has new commands to cover on. An event may share
 * a hardware queue with the ring, so none is recorded idly. */
typedef struct {
    CUevent events[STREAM_COUNT];
    uint64_t covered[STREAM_COUNT];
} cuda_fence;

typedef struct {
    const cuda_api *cu;
    cuda_stream each[STREAM_COUNT];
    cuda_fence fences[MAX_FENCES];
    uint64_t fences_placed, fences_passed;
} cuda_streams;

/* `streams` is zeroed, and is to be closed even if this fails. */
cmill_status cmill_streams_open(cuda_streams *streams, const cuda_api *cu, cmill_error *error);
void cmill_streams_close(cuda_streams *streams);

/* Comes before each command that the caller queues on the kernels' stream, with the buffers that
 * the command uses. */
cmill_status cmill_streams_claim(cuda_streams *streams, const gpu_memory *const *buffers,
                                 size_t count, cmill_error *error);

/* Has all later kernels wait for what has been queued on another library's stream so far. */
cmill_status cmill_streams_follow(cuda_streams *streams, CUstream other, cmill_error *error);

static inline CUstream kernel_stream(const cuda_streams *streams) {
    return streams->each[KERNEL_STREAM].handle;
}

/* These do what backend.h describes. */
cmill_status cmill_streams_upload(cuda_streams *streams, const gpu_memory *memory, uint64_t size,
                                  cmill_error *error);
cmill_status cmill_streams_download(cuda_streams *streams, const gpu_memory *memory, uint64_t size,
                                    cmill_error *error);
cmill_status cmill_streams_fence(cuda_streams *streams, cmill_error *error);
cmill_status cmill_streams_poll(cuda_streams *streams, bool *passed, cmill_error *error);

/* Waits, between naps, until every command is done. */
cmill_status cmill_streams_drain(cuda_streams *streams, cmill_error *error);

/* The same for work that has failed or is not wanted, before something that it uses is freed. */
void cmill_streams_outwait(const cuda_streams *streams);

/* For polling, since the driver's own waits spin: sleeps for longer the longer the wait has been.
 */
void cmill_cuda_nap(long *waited_ns);

#endif
