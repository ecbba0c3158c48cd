/* The inside of the stand-in libcuda.so.1, which has two devices. */
#ifndef CMILL_TESTS_STAND_IN_CUDA_STATE_H
#define CMILL_TESTS_STAND_IN_CUDA_STATE_H

#include "grid.h"
#include "queue.h"
#include "rules.h"

#include <cuda.h>
#include <pthread.h>

enum { CUDA_DEVICES = 2, MAX_STREAMS = 64 };
#define CUDA_DEVICE_MEMORY (1024 * MIB)

/* Each use of an allocation by a command gets the next stamp. A clock has, for each stream's
 * number, the stamp of the latest use there that is sure to be over. */
typedef struct {
    uint64_t stamps[MAX_STREAMS];
} command_clock;

typedef struct {
    size_t stream;
    uint64_t stamp;
} last_use;

struct CUstream_st {
    CUcontext context;
    work_queue *queue;
    _Atomic uint64_t resident_task; /* its place in the queue */
    CUstream next;
    size_t number;
    command_clock clock; /* for when all that has been queued is done */
};

struct CUctx_st {
    pthread_mutex_t lock;
    int users;
    atomic_bool lost;
    CUstream streams;
    struct allocation *allocations;
    uint64_t allocated;
    uint64_t stream_numbers; /* a bit for each that is in use */
    uint64_t stamps;
    command_clock seen_by_host;
};

extern _Thread_local CUcontext current_context;

/* A test that acts as another library sets this to a stream of its own. That then serves as the
 * legacy default stream, on which only events may be recorded. */
extern CUstream stand_in_default_stream;

/* Reports a broken rule and loses the current device, which ends its kernels. */
CUresult violate(const char *rule);

#define REQUIRE(condition, rule)                                                                   \
    do {                                                                                           \
        if (!(condition)) return violate(rule);                                                    \
    } while (0)

#define CHECK(call)                                                                                \
    do {                                                                                           \
        const CUresult checked = (call);                                                           \
        if (checked != CUDA_SUCCESS) return checked;                                               \
    } while (0)

/* The error that has ended the current device's work, or CUDA_SUCCESS. */
CUresult fatal_result(void);

/* For a call that needs a working context, and that a test may make fail. */
CUresult begin_call(void);

/* The same for one that queues work on a stream. */
CUresult begin_queueing(CUstream stream);

/* Breaks `rule` if a resident kernel is live on the current device. */
CUresult require_no_resident_kernel(const char *rule);

/* As the driver does before it frees or loads anything. */
CUresult synchronise_device(void);

typedef enum { ON_DEVICE = 1, PINNED = 2 } memory_place;

/* Whether a range lies within one live allocation of the current device, in one of `places`. */
bool is_allocated(uintptr_t address, size_t size, unsigned places);

/* For an address in a live allocation. The context's lock is held. */
last_use *last_use_of(uintptr_t address);

command_clock clock_of_stream(CUstream stream);
void note_stream_waits(CUstream stream, const command_clock *clock);
void note_host_saw(const command_clock *clock);

/* For each allocation that a new command uses: breaks a rule unless its last use is sure to be
 * over. */
CUresult note_use(CUstream stream, uintptr_t address);

#endif
