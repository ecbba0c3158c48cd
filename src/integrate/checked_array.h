/* Validates an array that the caller passes for integration, and copies its description into a form
 * that has explicit strides. */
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

/* Validates `given` and describes it in `array`. Error messages call it `name`. */
cmill_status cmill_array_check(checked_array *array, const cmill_array *given, const char *name,
                               cmill_error *error);

/* Does the same for x, which may be NULL, and checks its shape against that of y. A 1-D x gets a
 * stride of 0 in y's other dimensions, so that it can be indexed like y. */
cmill_status cmill_array_check_x(checked_array *x, const cmill_array *given, const checked_array *y,
                                 size_t axis, cmill_error *error);

#endif
