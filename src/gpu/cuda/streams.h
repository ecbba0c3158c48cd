/* A CUDA device's streams, which let copies run at the same time as kernels, and its fences.
 *
 * Large uploads have one stream, large downloads another, and everything else a third. The results
 * are still those of a single queue, because a command waits for the last one that used any of its
 * buffers, and a fence passes only when every stream has reached it.
 */
#ifndef CMILL_GPU_CUDA_STREAMS_H
#define CMILL_GPU_CUDA_STREAMS_H

#include "gpu/cuda/api.h"

typedef enum { KERNEL_STREAM, UPLOAD_STREAM, DOWNLOAD_STREAM, STREAM_COUNT } stream_role;

/* Each number in a stream counts commands, from the stream's first. */
typedef struct {
    CUstream handle;
    CUevent latest; /* lets another stream wait for commands that no fence covers yet */
    uint64_t queued;
    uint64_t fenced;                /* covered by a fence */
    uint64_t done;                  /* known to have finished */
    uint64_t awaited[STREAM_COUNT]; /* commands of each other stream that this one waits for */
} cuda_stream;

/* A fence records an event only on those streams that have had new commands since the last fence.
 * An event may share a hardware queue with the resident kernel and be held up behind it, so none is
 * recorded needlessly. */
typedef struct {
    CUevent events[STREAM_COUNT];
    uint64_t covered[STREAM_COUNT]; /* commands of each stream that come before the fence */
} cuda_fence;

typedef struct {
    const cuda_api *cu;
    cuda_stream each[STREAM_COUNT];
    cuda_fence fences[MAX_FENCES];
    uint64_t fences_placed, fences_passed;
} cuda_streams;

/* Creates the streams. `streams` must start zeroed, and must be closed even if this fails. */
cmill_status cmill_streams_open(cuda_streams *streams, const cuda_api *cu, cmill_error *error);
void cmill_streams_close(cuda_streams *streams);

/* Call this before queueing any command on the kernel stream, with the buffers that the command
 * uses. It makes the command wait for earlier uses of those buffers on the other streams. */
cmill_status cmill_streams_claim(cuda_streams *streams, const gpu_memory *const *buffers,
                                 size_t count, cmill_error *error);

/* Makes all later kernels wait for what has been queued so far on another library's stream. */
cmill_status cmill_streams_follow(cuda_streams *streams, CUstream other, cmill_error *error);

static inline CUstream kernel_stream(const cuda_streams *streams) {
    return streams->each[KERNEL_STREAM].handle;
}

/* These implement the back-end functions of the same names in backend.h. */
cmill_status cmill_streams_upload(cuda_streams *streams, const gpu_memory *memory, uint64_t size,
                                  cmill_error *error);
cmill_status cmill_streams_download(cuda_streams *streams, const gpu_memory *memory, uint64_t size,
                                    cmill_error *error);
cmill_status cmill_streams_fence(cuda_streams *streams, cmill_error *error);
cmill_status cmill_streams_poll(cuda_streams *streams, bool *passed, cmill_error *error);

/* Waits, without spinning, until every command is done. */
cmill_status cmill_streams_drain(cuda_streams *streams, cmill_error *error);

/* Waits until every command is done, and ignores errors. It is for work that has failed or is not
 * wanted, before something that the work uses is freed. */
void cmill_streams_synchronize(const cuda_streams *streams);

/* Sleeps between two polls, for longer the longer the wait has lasted, and adds the time to
 * *waited_ns. We poll because the driver's own waits spin. */
void cmill_cuda_back_off(uint64_t *waited_ns);

#endif
