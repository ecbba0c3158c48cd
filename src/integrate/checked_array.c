/* Validates the type, shape and size of the caller's arrays. */
#include "integrate/checked_array.h"

#include "base/element.h"
#include "base/sized.h"
#include "integrate/plan.h"

#include <inttypes.h>

cmill_status cmill_array_check(checked_array *array, const cmill_array *given, const char *name,
                               cmill_error *error) {
    cmill_array theirs;
    TRY(cmill_sized_read(&theirs, sizeof theirs, given, name, error));
    const uint64_t size = cmill_element_size(theirs.type);
    if (size == 0)
        return FAIL_INPUT(error, "%s's type %" PRId32 " is unknown; give one such as CMILL_F32",
                          name, theirs.type);
    if (theirs.dimensions == 0 || theirs.dimensions > CMILL_MAX_DIMENSIONS || !theirs.shape)
        return FAIL_INPUT(error, "%s needs a shape of 1 to %d dimensions", name,
                          CMILL_MAX_DIMENSIONS);
    array->data = theirs.data;
    array->type = theirs.type;
    array->dimensions = theirs.dimensions;
    uint64_t count = 1, filled = 1; /* `filled` counts an empty dimension as 1 */
    for (size_t i = theirs.dimensions; i-- > 0;) {
        array->shape[i] = theirs.shape[i];
        array->strides[i] = theirs.strides ? theirs.strides[i] : (int64_t)(filled * size);
        if (__builtin_mul_overflow(filled, max_u64(theirs.shape[i], 1), &filled) || filled >> 60)
            return FAIL_INPUT(error, "%s has 2^60 elements or more; check its shape", name);
        count *= theirs.shape[i];
    }
    array->count = count;
    return count == 0 || theirs.data ? CMILL_OK
                                     : FAIL_INPUT(error, "%s's data must not be NULL", name);
}

cmill_status cmill_array_check_x(checked_array *x, const cmill_array *given, const checked_array *y,
                                 size_t axis, cmill_error *error) {
    x->data = NULL;
    x->type = 0;
    x->dimensions = 1;
    x->strides[0] = 0;
    if (given) {
        TRY(cmill_array_check(x, given, "x", error));
        TRY(cmill_plan_check_x_shape(x->shape, x->dimensions, y->shape, y->dimensions, axis,
                                     error));
    }
    if (x->dimensions == 1) {
        const int64_t stride = x->strides[0];
        for (size_t i = 0; i < y->dimensions; i++) x->strides[i] = i == axis ? stride : 0;
    }
    return CMILL_OK;
}
