/* The caller's arrays, checked. */
#ifndef CMILL_INTEGRATE_CHECKED_ARRAY_H
#define CMILL_INTEGRATE_CHECKED_ARRAY_H

#include "checkmill/integrate.h"

typedef struct {
    const char *data;
    cmill_type type;
    size_t dimensions;
    uint64_t count, shape[CMILL_MAX_DIMENSIONS];
    int64_t strides[CMILL_MAX_DIMENSIONS];
} checked_array;

cmill_status cmill_array_check(checked_array *array, const cmill_array *given, const char *name,
                               cmill_error *error);

/* Checks x against y, and makes a 1-D x look shaped like it. */
cmill_status cmill_array_check_x(checked_array *x, const cmill_array *given, const checked_array *y,
                                 size_t axis, cmill_error *error);

#endif
