/* The internals of an Ergo table, which may have a copy on the host, copies on GPUs, or both.
 * table_build.c creates and fills it, gpu_table.c manages the copies on GPUs, and table_read.c
 * reads rows back. */
#ifndef CMILL_ERGO_TABLE_H
#define CMILL_ERGO_TABLE_H

#include "base/u256.h"
#include "checkmill/ergo.h"
#include "os/memory.h"
#include "scheduler/scheduler.h"

/* The rough speed of one CPU thread, for estimating whether a job is long enough to use a GPU. */
#define ROWS_PER_THREAD_SECOND 3e5

/* The table's copy in the host's memory. It has a lock because several scans may share a table, and
 * any of them may have to build this copy when a GPU fails. */
typedef struct {
    os_mutex building;
    pages memory;
    atomic_bool is_built;
} host_copy;

struct cmill_ergo_table {
    cmill_context *context;
    uint32_t height;
    uint32_t rows; /* 0 unless a build has finished or is under way */
    host_copy *host;
    gpu_copies *copies;
};

extern const self_test cmill_ergo_self_test;

/* Returns the rows on the host, or NULL if `table` is NULL or has no complete copy there. */
static inline const u256 *host_rows(const cmill_ergo_table *table) {
    return table && atomic_load(&table->host->is_built) ? (void *)table->host->memory.data : NULL;
}

/* Builds the table for the call's devices. `rows` must not be 0. If every GPU drops out, the table
 * is built on the host when `cpu_wants_it` is set, and otherwise is left with no copy at all. */
cmill_status cmill_ergo_table_fill(api_call *call, cmill_ergo_table *table, uint32_t height,
                                   uint32_t rows, bool cpu_wants_it);

/* Gives a table that has been built a copy on the host, unless it has one. */
cmill_status cmill_ergo_table_need_on_host(api_call *call, const cmill_ergo_table *table);

/* Computes `count` rows from `first` on with the CPU kernel. `count` is at most
 * ERGO_BUILD_CHUNK. */
enum { ERGO_BUILD_CHUNK = 64 };
void cmill_ergo_hash_rows(u256 *to, const cmill_ergo_table *table, uint64_t first, size_t count);

/* ---- On GPUs ---- */

/* Allocates room for the table on each of the call's GPUs, reusing existing buffers that are large
 * enough. */
cmill_status cmill_ergo_copies_reserve(api_call *call, const cmill_ergo_table *table);

/* Fills those buffers. The rows are uploaded if the host has them, and otherwise each GPU computes
 * its own. */
cmill_status cmill_ergo_copies_fill(api_call *call, const cmill_ergo_table *table);

/* Gives a table that has been built a copy on each of the call's GPUs that lacks one. */
cmill_status cmill_ergo_copies_ensure_uploaded(api_call *call, const cmill_ergo_table *table);

#endif
