/* A lie is a way in which the faulty driver spoils a kernel's output. Each knows that output's
 * layout, so that the wrong results look plausible. */
#ifndef CMILL_TESTS_FAULTY_LIES_H
#define CMILL_TESTS_FAULTY_LIES_H

#include "plan.h"

#include <stddef.h>

typedef struct {
    fault_kind fault;
    /* This is the number of the kernel's argument that is spoilt. The parameters are argument 0. */
    unsigned argument;
    const char *kernel;
    void (*spoil)(uint32_t *words, size_t count, fault_extent extent);
} lie;

/* Returns whether a fault of this extent spoils result `index` of `count`. */
bool is_spoilt(fault_extent extent, size_t index, size_t count);

/* Returns the lie that a fault tells about a launch's results, or NULL if it tells none. */
const lie *find_lie(fault_kind fault, const char *kernel, const void *params);

#endif
