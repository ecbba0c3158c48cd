/* Copies structs that begin with their own size between the caller's version and the library's. */
#include "base/sized.h"

#include "base/bytes.h"
#include "base/error.h"

/* A larger struct_size is taken to be one that the caller forgot to set. */
enum { MAX_STRUCT_SIZE = 4096 };

static size_t size_of(const void *sized) {
    return load_le64(sized);
}

cmill_status cmill_sized_check(const void *theirs, const char *name, cmill_error *error) {
    if (!theirs) return FAIL_INPUT(error, "%s must not be NULL", name);
    const size_t size = size_of(theirs);
    if (size <= sizeof size || size > MAX_STRUCT_SIZE || size % sizeof size)
        return FAIL_INPUT(error, "%s->struct_size is %zu; set it to the struct's sizeof", name,
                          size);
    return CMILL_OK;
}

cmill_status cmill_sized_read(void *ours, size_t our_size, const void *theirs, const char *name,
                              cmill_error *error) {
    memset(ours, 0, our_size);
    TRY(cmill_sized_check(theirs, name, error));
    for (size_t i = our_size; i < size_of(theirs); i++)
        if (((const uint8_t *)theirs)[i])
            return FAIL_INPUT(error, "%s sets a member that checkmill %s lacks; upgrade checkmill",
                              name, CMILL_VERSION);
    memcpy(ours, theirs, min_u64(our_size, size_of(theirs)));
    return CMILL_OK;
}

void cmill_sized_write(void *theirs, const void *ours, size_t our_size) {
    const size_t skip = sizeof(size_t);
    memcpy((char *)theirs + skip, (const char *)ours + skip,
           min_u64(our_size, size_of(theirs)) - skip);
}
