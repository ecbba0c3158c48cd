/* The types that a GPU queue's interface (queue.h) shares with its inside (queue_state.h). */
#ifndef CMILL_GPU_QUEUE_TYPES_H
#define CMILL_GPU_QUEUE_TYPES_H

#include "gpu/backend.h"

typedef struct gpu_queue gpu_queue;

/* The facts about a queue that never change. */
typedef struct {
    const gpu_info *info;
    uint32_t device; /* the device's number in the context */
    uint32_t group;  /* threads in each group of a launch */
} queue_traits;

/* Another library's memory, and how to tell that library that the device has finished with it. */
typedef struct {
    foreign_memory foreign;
    void (*on_return)(void *state);
    void *state;
} memory_loan;

#endif
