/* Posts jobs to the resident kernel through mapped host memory, collects them when they have
 * finished, and starts the kernel again whenever it has exited with jobs left to do. */
#include "gpu/cuda/ring.h"

#include "gpu/cuda/streams.h"

#include <stdio.h>
#include <string.h>

/* Waiting for work keeps the card at full power, so the kernel exits after it has been idle for as
 * long as a few launches take. */
#define IDLE_NS 50000000
/* When other code in the process frees GPU memory, the driver waits for every running kernel. So
 * the kernel exits at least this often, to let that go ahead. */
#define LIFE_NS 2000000000

_Static_assert(sizeof(uint64_t) * RING_PARAM_WORDS == MAX_PARAMS_SIZE,
               "a job holds any parameters");

/* Stores a word so that the device, once it sees it, also sees all that was written before it. */
static void publish(uint64_t *word, uint64_t value) {
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

static gpu_launch *launch_of_job(cuda_ring *ring, uint64_t number) {
    return &ring->launches[number % COUNT_OF(ring->launches)];
}

/* Takes the outcome of loading or starting the kernel, whose message is in ring->refusal, and
 * treats a failure as a refusal. If the card is in fact broken, the ordinary launches that follow
 * will show that. */
static cmill_status note_refusal(cuda_ring *ring, cmill_status status, cmill_error *error) {
    if (status == GPU_NEEDS_NEW_PROCESS) return FAIL(error, status, "%s", ring->refusal.message);
    ring->was_refused = status != CMILL_OK;
    return CMILL_OK;
}

static cmill_status set_up(cuda_ring *ring, cmill_error *error) {
    const cuda_api *cu = ring->cu;
    TRY(CUDA_CALL(cuStreamCreate, &ring->stream, CU_STREAM_NON_BLOCKING));
    void *mailbox;
    TRY(CUDA_CALL(cuMemHostAlloc, &mailbox, sizeof *ring->mailbox, CU_MEMHOSTALLOC_DEVICEMAP));
    memset(mailbox, 0, sizeof *ring->mailbox);
    ring->mailbox = mailbox;
    CUdeviceptr mapped_mailbox, state;
    TRY(CUDA_CALL(cuMemHostGetDevicePointer, &mapped_mailbox, mailbox, 0));
    TRY(CUDA_CALL(cuMemAlloc, &state, sizeof(struct ring_state)));
    ring->params = (struct ring_params){
        .mailbox = mapped_mailbox, .state = state, .idle_ns = IDLE_NS, .life_ns = LIFE_NS};
    return CMILL_OK;
}

static cmill_status load(cuda_ring *ring, const gpu_kernel *kernel, cmill_error *error) {
    const cuda_api *cu = ring->cu;
    if (kernel->buffer_count > RING_BUFFERS)
        return FAIL(error, CMILL_ERROR_DEVICE, "%s has too many buffers for the ring",
                    kernel->name);
    if (!ring->mailbox) TRY(set_up(ring, error));
    if (ring->module) cu->cuModuleUnload(ring->module);
    ring->module = NULL;
    TRY(CUDA_CALL(cuModuleLoadData, &ring->module, kernel->ring_fatbin));
    char name[64];
    snprintf(name, sizeof name, "%s_ring", kernel->name);
    TRY(CUDA_CALL(cuModuleGetFunction, &ring->function, ring->module, name));
    int per_multiprocessor, multiprocessors;
    TRY(CUDA_CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, &per_multiprocessor, ring->function,
                  LARGEST_GROUP, 0));
    TRY(CUDA_CALL(cuDeviceGetAttribute, &multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                  ring->device));
    ring->blocks = (unsigned)(per_multiprocessor * multiprocessors);
    ring->kernel = kernel;
    return CMILL_OK;
}

/* A cooperative launch is not needed, since no block waits for one that has yet to start. */
static cmill_status start_kernel(cuda_ring *ring, cmill_error *error) {
    const cuda_api *cu = ring->cu;
    ring->params.first_job = ring->collected;
    TRY(CUDA_CALL(cuMemsetD32Async, ring->params.state, 0, sizeof(struct ring_state) / 4,
                  ring->stream));
    TRY(CUDA_CALL(cuLaunchKernel, ring->function, ring->blocks, 1, 1, LARGEST_GROUP, 1, 1, 0,
                  ring->stream, (void *[]){&ring->params}, NULL));
    ring->may_be_running = true;
    return CMILL_OK;
}

static void count_finished(cuda_ring *ring) {
    while (ring->collected < ring->posted &&
           __atomic_load_n(&ring->mailbox->finished[ring->collected % RING_SLOTS],
                           __ATOMIC_ACQUIRE) == ring->collected + 1)
        ring->collected++;
}

/* The kernel may exit just as a job is posted. It finishes every job that it has fetched, so once
 * it has exited, the next run of the kernel must start at the first unfinished job. */
cmill_status cmill_ring_collect(cuda_ring *ring, cmill_error *error) {
    if (ring->failed) return FAIL(error, ring->failed, "%s", ring->failure.message);
    if (ring->was_refused) return CMILL_OK;
    const CUresult state =
        ring->may_be_running ? ring->cu->cuStreamQuery(ring->stream) : CUDA_SUCCESS;
    count_finished(ring);
    if (state == CUDA_ERROR_NOT_READY) return CMILL_OK;
    TRY(cmill_cuda_check(ring->cu, state, "the resident kernel", error));
    if (ring->may_be_running && ring->collected == ring->params.first_job)
        return FAIL(error, CMILL_ERROR_DEVICE, "the resident kernel left without finishing a job");
    ring->may_be_running = false;
    if (ring->collected == ring->posted) return CMILL_OK;
    return note_refusal(ring, start_kernel(ring, &ring->refusal), error);
}

/* Makes the ring ready for a job of this kernel, unless it is refused. */
static cmill_status make_room(cuda_ring *ring, const gpu_kernel *kernel, cmill_error *error) {
    if (ring->kernel != kernel) {
        TRY(cmill_ring_stop(ring, error));
        if (!ring->was_refused) TRY(note_refusal(ring, load(ring, kernel, &ring->refusal), error));
    }
    uint64_t waited = 0;
    while (!ring->was_refused && ring->posted - ring->collected == RING_SLOTS) {
        TRY(cmill_ring_collect(ring, error));
        if (ring->posted - ring->collected == RING_SLOTS) cmill_cuda_back_off(&waited);
    }
    return CMILL_OK;
}

cmill_status cmill_ring_post(cuda_ring *ring, const gpu_launch *launch, cmill_error *error) {
    TRY(make_room(ring, launch->kernel, error));
    *launch_of_job(ring, ring->posted) = *launch;
    if (ring->was_refused) {
        ring->posted++;
        return CMILL_OK;
    }
    struct ring_job *job = &ring->mailbox->jobs[ring->posted % RING_SLOTS];
    *job = (struct ring_job){.groups = launch->groups};
    memcpy(job->params, launch->params, launch->params_size);
    for (size_t i = 0; i < launch->kernel->buffer_count; i++) {
        const cuda_buffer *buffer = launch->buffers[i]->native;
        job->buffers[i] = (struct ring_buffer){.on_device = buffer->on_device,
                                               .on_host = buffer->mapped_host,
                                               .words_in = launch->uploads[i] / 4,
                                               .words_out = launch->downloads[i] / 4};
    }
    ring->posted++;
    publish(&ring->mailbox->posted, ring->posted);
    return cmill_ring_collect(ring, error);
}

static bool uses_buffer(const gpu_launch *launch, const gpu_memory *memory) {
    for (size_t i = 0; i < launch->kernel->buffer_count; i++)
        if (launch->buffers[i] == memory) return true;
    return false;
}

void cmill_ring_withdraw(cuda_ring *ring, const gpu_memory *memory) {
    for (uint64_t number = ring->collected; number < ring->posted; number++) {
        gpu_launch *launch = launch_of_job(ring, number);
        if (!launch->kernel || (memory && !uses_buffer(launch, memory))) continue;
        launch->kernel = NULL;
        if (!ring->was_refused) publish(&ring->mailbox->withdrawn[number % RING_SLOTS], number + 1);
    }
}

const gpu_launch *cmill_ring_take_back(cuda_ring *ring) {
    if (!ring->was_refused) return NULL;
    while (ring->collected < ring->posted) {
        const gpu_launch *launch = launch_of_job(ring, ring->collected);
        ring->collected++;
        if (launch->kernel) return launch;
    }
    return NULL;
}

cmill_status cmill_ring_stop(cuda_ring *ring, cmill_error *error) {
    if (!ring->may_be_running) return cmill_ring_collect(ring, error);
    publish(&ring->mailbox->stop, 1);
    uint64_t waited = 0;
    while (ring->may_be_running) {
        ring->failed = cmill_ring_collect(ring, &ring->failure);
        if (ring->failed) {
            cmill_ring_withdraw(ring, NULL);
            ring->cu->cuStreamSynchronize(ring->stream);
            ring->may_be_running = false;
        }
        if (ring->may_be_running) cmill_cuda_back_off(&waited);
    }
    publish(&ring->mailbox->stop, 0);
    return cmill_ring_collect(ring, error);
}

void cmill_ring_close(cuda_ring *ring) {
    const cuda_api *cu = ring->cu;
    cmill_ring_withdraw(ring, NULL);
    cmill_ring_stop(ring, NULL);
    if (ring->module) cu->cuModuleUnload(ring->module);
    if (ring->params.state) cu->cuMemFree(ring->params.state);
    if (ring->mailbox) cu->cuMemFreeHost(ring->mailbox);
    if (ring->stream) cu->cuStreamDestroy(ring->stream);
}
