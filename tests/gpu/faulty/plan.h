/* The faulty driver: a libOpenCL.so.1 that passes calls to the real one, poses as a GPU, and makes
 * the first device misbehave as its plan says.
 *
 * A test that loads it finds the plan with dlsym. Another program can be given one in the
 * environment, as FAULTY_DRIVER="NAME SPARED", with " once" after it for a fault that passes.
 */
#ifndef CMILL_TESTS_FAULTY_PLAN_H
#define CMILL_TESTS_FAULTY_PLAN_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define FAULTS(X)                                                                                  \
    X(HONEST)                                                                                      \
    X(FALSE_WINNER) /* lists a try that loses */                                                   \
    X(STRAY_WINNER) /* lists one outside the launch */                                             \
    X(DOUBLE_WINNER)                                                                               \
    X(EMPTY_LIST)                                                                                  \
    X(BOASTED_BEST) /* Webcash: a zero too many */                                                 \
    X(STRAY_BEST)                                                                                  \
    X(NO_BESTS)                                                                                    \
    X(SKIPPED_LAUNCH)                                                                              \
    X(FIRST_GROUP_ONLY)                                                                            \
    X(MISREAD_ROW)                                                                                 \
    X(WRONG_RANGE) /* of a tile of samples */                                                      \
    X(FULL_AT_LAUNCH)                                                                              \
    X(CORRUPT_ROW) /* built or uploaded */                                                         \
    X(WRONG_HIT)                                                                                   \
    X(WRONG_SUM)                                                                                   \
    X(WRONG_CODE)                                                                                  \
    X(HIDDEN_BEST) /* the others of a best four are right */                                       \
    X(COARSE_SCORES)                                                                               \
    X(NO_SCORES)                                                                                   \
    X(WILD_CODE)                                                                                   \
    X(WRONG_LENGTH)                                                                                \
    X(ENDLESS_LAUNCH)  /* fences do not pass */                                                    \
    X(ENDLESS_CALL)    /* the call to launch does not return */                                    \
    X(FAILED_LAUNCH)   /* a fence reports it */                                                    \
    X(FAILED_CALL)     /* any call */                                                              \
    X(FULL)            /* refuses buffers over FULL_DRIVER_LIMIT */                                \
    X(BROKEN_PLATFORM) /* listed before the real one */                                            \
    X(BROKEN_LOADER)                                                                               \
    X(ENDLESS_LISTING)                                                                             \
    X(LISTED_TWICE) /* a second platform has the same cards */

#define AS_ENUMERATOR(name) name,
typedef enum { FAULTS(AS_ENUMERATOR) } fault_kind;

/* Which of a launch's results a fault spoils, and how often. */
typedef enum {
    EVERY_RESULT,
    MIDDLE_ONE_ONCE,
    LAST_RESULT,
    ALL_BUT_THE_ENDS,
    ONE_IN_200, /* of those between the ends */
} fault_extent;

enum { FULL_DRIVER_LIMIT = 100000, FAULTY_DEVICES = 2 };

typedef struct {
    _Atomic fault_kind fault;
    atomic_long spared; /* how many chances pass before the fault strikes */
    _Atomic fault_extent extent;

    /* These hold for the first card whatever the fault, unless they are 0. */
    atomic_long largest_group; /* the most threads for a kernel, whatever the device says */
    /* With this, the card poses as AMD's with that much free memory, and accepts buffers that it
     * has no room for. */
    atomic_long free_kib;

    atomic_long strikes;
    atomic_long launches[FAULTY_DEVICES];
    atomic_long buffers_made;
    atomic_long live_objects;
    atomic_long
        unawaited_fences; /* fences that were seen to be complete, and released with no wait */
} faulty_plan;

#endif
