/* Checks the int64 entries of an index that is being opened: its codes, and its inverted lists. */
#ifndef CMILL_INDEX_STORE_ENTRY_CHECK_H
#define CMILL_INDEX_STORE_ENTRY_CHECK_H

#include "call/call.h"
#include "format/npy_array.h"

typedef struct {
    const npy_array *array;
    uint64_t first, count; /* the entries to check */
    uint64_t bound;        /* Every entry must be below it. */
    /* Messages use these for the file, for one entry ("code"), and for what `bound` counts. */
    const char *path, *what, *bound_name;
    /* These are set if the entries make up lists, within which no entry may equal the one before
     * it. That catches a stretch of zeros, which an unfinished copy leaves. */
    const uint64_t *list_starts;
    size_t list_count;
} entry_check;

typedef struct {
    uint64_t digest;
    bool has_unsorted_list;
} entry_summary;

/* Checks the entries on all the call's threads. Fails with CMILL_CAUSE_DAMAGED if one is wrong. */
cmill_status cmill_check_entries(api_call *call, entry_check check, entry_summary *summary);

#endif
