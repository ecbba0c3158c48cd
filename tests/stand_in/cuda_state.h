/* The state and the helpers that the files of the stand-in libcuda.so.1 share. It has two
 * devices. */
#ifndef CMILL_TESTS_STAND_IN_CUDA_STATE_H
#define CMILL_TESTS_STAND_IN_CUDA_STATE_H

#include "grid.h"
#include "queue.h"
#include "rules.h"

#include <cuda.h>
#include <pthread.h>

enum { CUDA_DEVICES = 2, MAX_STREAMS = 64 };
#define CUDA_DEVICE_MEMORY (1024 * MIB)

/* A vector clock. Each use of an allocation by a command gets the next stamp from a counter. For
 * each stream, the clock has the stamp of the latest use there that is certain to have ended. */
typedef struct {
    uint64_t stamps[MAX_STREAMS];
} command_clock;

typedef struct {
    size_t stream;
    uint64_t stamp;
} last_use;

struct CUstream_st {
    CUcontext context;
    task_queue *queue;
    _Atomic uint64_t resident_task; /* the place in the queue of the last resident kernel */
    CUstream next;
    size_t number;
    command_clock clock; /* what will have ended once all of the queued work has */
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

/* A test that acts as another library sets this to a stream of its own. That stream then serves as
 * the legacy default stream, on which only events may be recorded. */
extern CUstream stand_in_default_stream;

/* Reports a broken rule, and marks the current device as lost, which ends its kernels. */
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

/* Returns the error that has ended the current device's work, or CUDA_SUCCESS. */
CUresult fatal_result(void);

/* Begins a call that needs a working context. It fails if a test has chosen this call to fail. */
CUresult begin_call(void);

/* Does the same for a call that queues work on a stream. */
CUresult begin_queueing(CUstream stream);

/* Reports `rule` as broken if a resident kernel is running on the current device. */
CUresult require_no_resident_kernel(const char *rule);

/* Waits for all work on the current device, as the driver does before it frees or loads
 * anything. */
CUresult synchronise_device(void);

typedef enum { ON_DEVICE = 1, PINNED = 2 } memory_place;

/* Returns whether a range lies within one live allocation of the current device. `places` is a set
 * of memory_place bits. */
bool is_allocated(uintptr_t address, size_t size, unsigned places);

/* Returns the last use of the live allocation that holds an address. The caller holds the context's
 * lock. */
last_use *last_use_of(uintptr_t address);

command_clock clock_of_stream(CUstream stream);
void note_stream_waits(CUstream stream, const command_clock *clock);
void note_host_saw(const command_clock *clock);

/* Records that a new command uses an allocation. It is a broken rule unless the allocation's last
 * use is certain to have ended by then. */
CUresult note_use(CUstream stream, uintptr_t address);

#endif
