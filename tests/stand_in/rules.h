/* A stand-in runs checkmill's real kernel text on host threads, and enforces its runtime's rules.
 *
 * It cannot show that the vendor's compiler accepts the text or gets it right, nor anything about a
 * GPU's memory ordering, warps, occupancy, watchdogs or speed.
 *
 * A test finds `stand_in` with dlsym. Another program can be given settings in the environment, as
 * STAND_IN="watchdog=1,no_cublas=1". If STAND_IN_FAULT_FILE names a file, the CUDA stand-in removes
 * that when it appears, and takes fatal_error to be 700 for the rest of the process.
 */
#ifndef CMILL_TESTS_STAND_IN_RULES_H
#define CMILL_TESTS_STAND_IN_RULES_H

#include <stdatomic.h>
#include <stdbool.h>

/* These are the settings. Each is 0 for normal behaviour. */
#define STAND_IN_SETTINGS(X)                                                                       \
    X(init_result)                                                                                 \
    X(driver_version)                                                                              \
    X(capability) /* the compute capability, such as 61 */                                         \
    X(watchdog)                                                                                    \
    X(no_cublas)    /* 1 if none starts, or the major version that does not */                     \
    X(refuses_ring) /* every launch of a resident kernel fails */                                  \
    X(refuses_products)                                                                            \
    X(load_result)                                                                                 \
    X(fatal_error) /* every call on cuda:0 gives this code, and its kernels end */                 \
    X(taken_mib)   /* MiB of each device that other programs hold */                               \
    X(spills)      /* what does not fit on the device goes to the host's memory */                 \
    X(tensor_sums) /* see warp.h */                                                                \
    X(rounds_toward_zero)                                                                          \
    X(largest_group) /* the most threads that a Metal pipeline allows */                           \
    X(old_macos)                                                                                   \
    X(frozen) /* no block starts, and none returns from a nap */                                   \
    X(frozen_downloads)                                                                            \
    X(failing_call) /* the number of the call that is to fail, from 1 */

#define AS_MEMBER(name) atomic_long name;

/* Sees the buffers of a CUDA kernel that has just run, and may spoil them. */
typedef void kernel_hook(const char *name, void *const *buffers);

typedef struct {
    STAND_IN_SETTINGS(AS_MEMBER)

    atomic_long calls; /* the calls so far that could have been made to fail */
    atomic_long launches, resident_launches, products, allocations;
    atomic_long finished_launches, finished_copies, spilled_allocations, uploaded_bytes;
    atomic_long cublas_starts, cublas_major; /* how many were tried, and the last that succeeded */
    atomic_long fetch_size;                  /* the last that was set */
    atomic_long live_objects;
    atomic_long violations;
    const char *_Atomic last_violation;
    kernel_hook *_Atomic after_kernel;
} stand_in_state;

extern stand_in_state stand_in;

/* Sets the hook that is called after each kernel. NULL removes it. */
static inline void call_after_kernels(kernel_hook *hook) {
    stand_in.after_kernel = hook;
}

/* Counts a broken rule, and says so on standard error. */
void report_violation(const char *rule);

/* Counts a call, and says whether it is the one to fail. */
bool call_fails(void);

#endif
