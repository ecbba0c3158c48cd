/* The inside of an Ergo table. It lies on the host, on GPUs, or on both. */
#ifndef CMILL_ERGO_TABLE_H
#define CMILL_ERGO_TABLE_H

#include "base/u256.h"
#include "checkmill/ergo.h"
#include "os/memory.h"
#include "scheduler/scheduler.h"

/* What one CPU thread does in a second, roughly. */
#define ROWS_PER_THREAD_SECOND 3e5

/* Scans share a table, and one of them may have to build this when a GPU fails. */
typedef struct {
    os_mutex building;
    pages memory;
    atomic_bool is_built;
} host_copy;

struct cmill_ergo_table {
    cmill_context *context;
    uint32_t height;
    uint32_t rows; /* 0 unless a build has finished, or is under way */
    host_copy *host;
    gpu_copies *copies;
};

extern const self_test cmill_ergo_self_test;

/* NULL if the table is not on the host. */
static inline const u256 *host_rows(const cmill_ergo_table *table) {
    return table && atomic_load(&table->host->is_built) ? (void *)table->host->memory.data : NULL;
}

/* Builds the table for the call's crew. `rows` is not 0. Unless `cpu_wants_it`, the table is left
 * nowhere if every GPU drops out. */
cmill_status cmill_ergo_table_fill(api_call *call, cmill_ergo_table *table, uint32_t height,
                                   uint32_t rows, bool cpu_wants_it);

/* Builds a finished table on the host too, unless it is there. */
cmill_status cmill_ergo_table_need_on_host(api_call *call, const cmill_ergo_table *table);

/* Hashes up to ERGO_BUILD_CHUNK of a table's rows with the CPU's kernel. */
enum { ERGO_BUILD_CHUNK = 64 };
void cmill_ergo_hash_rows(u256 *to, const cmill_ergo_table *table, uint64_t first, size_t count);

/* ---- On GPUs ---- */

/* Gives each GPU of the crew room for the table, in the buffers that it has if they are enough. */
cmill_status cmill_ergo_copies_reserve(api_call *call, const cmill_ergo_table *table);

/* Fills those buffers: from the host if the table is there, else by building it. */
cmill_status cmill_ergo_copies_fill(api_call *call, const cmill_ergo_table *table);

/* Gives a finished table to those GPUs of the crew that lack it. */
cmill_status cmill_ergo_copies_ensure_uploaded(api_call *call, const cmill_ergo_table *table);

#endif
