/* The inside of a queue, shared by its callers' side and its thread. */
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
    gpu_memory memory; /* first, so that callers can hold this by it */
    bool refused, withdrawn;
    struct queue_buffer *next_spare;
    command *free_command; /* made in advance, so that freeing cannot fail */
    memory_loan loan;      /* for borrowed memory; otherwise zeros */
} queue_buffer;

typedef struct {
    const gpu_kernel *kernel;
    void *program;
    uint32_t group; /* the queue's, unless the device needs smaller groups for this kernel */
} loaded_kernel;

/* The optional abilities that a queue can go on without. */
typedef enum { RING, PRODUCTS, OPTIONAL_KERNEL, EXTRA_COUNT } link_extra;

typedef enum { NOT_SOUGHT, LIBRARY_READY, NO_LIBRARY, PRODUCT_REFUSED } multiply_state;

struct gpu_queue {
    queue_traits traits;
    gpu_runtime *runtime;
    double timeout;
    uint32_t fetch_size;

    /* The driver thread's own. */
    void *device;
    loaded_kernel loaded[MAX_KERNELS];
    uint64_t fences_placed;
    uint64_t held; /* bytes of the buffers that the driver has given and not got back */
    bool driver_failed;

    /* The driver thread writes these, and callers read them. */
    atomic_bool uses_ring;
    _Atomic multiply_state multiplies;
    _Atomic uint64_t capacity; /* bytes: what the driver last said was free, and `held` then */

    os_mutex lock;
    os_condition command_queued, fence_passed;
    command *first, *last;
    queue_buffer *spares; /* not counted in `allocated` */
    int users;
    uint64_t fences_queued, fences_passed, steps, allocated;
    cmill_status failed; /* CMILL_OK until then */
    bool hung, needs_new_process;
    cmill_error failure;
    cmill_error warnings[EXTRA_COUNT]; /* empty unless one waits to be taken */
    double last_measured;
    const void *passed_tests[MAX_TESTS];
};

/* The lock is held. */
static inline void fail_queue(gpu_queue *queue, cmill_status status, const char *reason) {
    queue->needs_new_process |= status == GPU_NEEDS_NEW_PROCESS;
    if (!queue->failed)
        queue->failed =
            FAIL(&queue->failure, is_shortage(status) ? status : CMILL_ERROR_DEVICE, "%s", reason);
    condition_broadcast(&queue->fence_passed);
}

#endif
