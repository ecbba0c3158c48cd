/* The inside of a GPU queue, which the callers' side (queue.c) and the queue's thread share. */
#ifndef CMILL_GPU_QUEUE_STATE_H
#define CMILL_GPU_QUEUE_STATE_H

#include "gpu/queue_types.h"
#include "gpu/runtime.h"

#include <stdatomic.h>

enum { MAX_KERNELS = 24, MAX_TESTS = 16 };

typedef enum {
    OPEN,
    MEASURE,
    ALLOCATE,
    BORROW,
    FREE,
    UPLOAD,
    DOWNLOAD,
    COPY,
    LAUNCH,
    FIND_MULTIPLY,
    MULTIPLY,
    FENCE
} command_kind;

typedef struct command {
    command_kind kind;
    struct command *next;
    union {
        struct queue_buffer *buffer;
        gpu_copy copy; /* also for uploads and downloads */
        gpu_launch launch;
        gpu_product product;
    };
} command;

typedef struct queue_buffer {
    gpu_memory memory; /* first, so that a caller's gpu_memory pointer also points to this */
    bool refused;      /* the driver had no room for it */
    bool withdrawn;    /* the ring's launches that use it have been withdrawn */
    struct queue_buffer *next_recycled;
    command *free_command; /* made in advance, so that freeing cannot fail */
    memory_loan loan;      /* for borrowed memory; otherwise zeros */
} queue_buffer;

typedef struct {
    const gpu_kernel *kernel;
    void *program;
    uint32_t group; /* the queue's, unless the device needs smaller groups for this kernel */
} loaded_kernel;

/* The optional features that a queue can go on without. Each has a place for one warning. */
typedef enum { RING, PRODUCTS, OPTIONAL_KERNEL, FEATURE_COUNT } optional_feature;

/* What is known about the vendor's matrix library. */
typedef enum { NOT_SOUGHT, LIBRARY_READY, NO_LIBRARY, PRODUCT_REFUSED } multiply_state;

struct gpu_queue {
    queue_traits traits;
    gpu_runtime *runtime;
    double timeout;      /* seconds of silence after which the driver has hung */
    uint32_t fetch_size; /* see gpu_tuning.fetch */

    /* Only the queue's thread uses these. */
    void *device;
    loaded_kernel loaded[MAX_KERNELS];
    uint64_t fences_placed;
    uint64_t held;      /* bytes of the buffers that the driver has given and not got back */
    bool driver_failed; /* no more fences will pass, so none is waited for */

    /* The queue's thread writes these, and callers read them. */
    atomic_bool uses_ring;
    _Atomic multiply_state multiplies;
    /* The bytes that this queue could have in all: what the driver last said was free, plus `held`
     * at that time. */
    _Atomic uint64_t capacity;

    os_mutex lock; /* guards the rest */
    os_condition command_queued, fence_passed;
    command *first, *last;
    queue_buffer *recycled; /* a list of the buffers that are kept for reuse */
    int users;
    uint64_t fences_queued, fences_passed;
    uint64_t steps;      /* commands run and fences passed; while this rises, the driver is alive */
    uint64_t allocated;  /* bytes of the buffers that callers hold, without the recycled ones */
    cmill_status failed; /* the first failure, or CMILL_OK */
    bool hung, needs_new_process;
    cmill_error failure;
    cmill_error warnings[FEATURE_COUNT]; /* empty unless one waits to be taken */
    double last_measured; /* when cmill_queue_free_memory last had the driver asked */
    const void *passed_tests[MAX_TESTS];
};

/* Records a failure, unless there is one already, and wakes all who wait. The caller holds the
 * lock. */
static inline void fail_queue(gpu_queue *queue, cmill_status status, const char *reason) {
    if (status == GPU_NEEDS_NEW_PROCESS) queue->needs_new_process = true;
    if (!queue->failed)
        queue->failed =
            FAIL(&queue->failure, is_shortage(status) ? status : CMILL_ERROR_DEVICE, "%s", reason);
    condition_broadcast(&queue->fence_passed);
}

#endif
