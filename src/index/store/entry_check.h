/* Checks the int64 entries of an index that is being opened: its codes, and its inverted lists. */
#ifndef CMILL_INDEX_STORE_ENTRY_CHECK_H
#define CMILL_INDEX_STORE_ENTRY_CHECK_H

#include "call/call.h"
#include "format/npy_array.h"

typedef struct {
    const npy_array *array;
    uint64_t first, count;
    uint64_t bound;                       /* every entry must be below it */
    const char *path, *what, *bound_name; /* for messages */
    /* These are set if the entries make up lists, within which none may repeat. That catches a
     * stretch of zeros, which an unfinished copy leaves. */
    const uint64_t *list_starts;
    size_t list_count;
} entry_check;

/* Works on all the call's threads, and also gives the entries' digest. */
cmill_status cmill_check_entries(api_call *call, entry_check check, uint64_t *digest);

#endif
