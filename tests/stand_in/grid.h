/* Runs a GPU kernel on the host. Each resident block gets a host thread, and each of the block's
 * threads gets a fiber. */
#ifndef CMILL_TESTS_STAND_IN_GRID_H
#define CMILL_TESTS_STAND_IN_GRID_H

#include "gpu/backend.h"

#include <stdatomic.h>

enum {
    BLOCK_THREADS = 256,
    WARP_THREADS = 32,
    MULTIPROCESSORS = 2,
    BLOCKS_PER_MULTIPROCESSOR = 2,
    RESIDENT_BLOCKS = MULTIPROCESSORS * BLOCKS_PER_MULTIPROCESSOR
};

typedef struct host_kernel {
    const char *name;
    size_t params_size, buffer_count;
    void (*call)(const void *params, void *const *buffers);
    const struct host_kernel *next;
} host_kernel;

void register_kernel(host_kernel *kernel);
const host_kernel *find_kernel(const char *name);

typedef struct {
    const host_kernel *kernel;
    unsigned blocks;
    _Alignas(8) uint8_t params[MAX_PARAMS_SIZE];
    void *buffers[MAX_KERNEL_BUFFERS];
    /* The launch sets this if it breaks a rule. If anything else sets it, the kernel is ended. */
    atomic_bool *lost;
} grid_launch;

void run_grid(const grid_launch *launch);

/* The rest is what a running kernel uses, through the macros of device_code.h. */
typedef struct {
    unsigned x;
} place_index;
extern _Thread_local place_index threadIdx, blockIdx;
void wait_at_barrier(void);
void wait_for_warp(void);
void nap_in_kernel(void);

#endif
