/* Ergo's Autolykos v2. Hits, targets and rows are 32-byte big-endian numbers. */
#ifndef CHECKMILL_ERGO_H
#define CHECKMILL_ERGO_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cmill_ergo_job {
    size_t struct_size;
    uint32_t height;
    uint32_t rows; /* default: cmill_ergo_rows(height) */
    uint8_t msg[32];
    uint8_t target[32]; /* a nonce wins if its hit is below this; not zero */
    uint64_t start;     /* the first nonce */
    uint64_t count;     /* at least 1; the range may not pass 2^64 */
} cmill_ergo_job;

typedef struct cmill_ergo_solution {
    uint64_t nonce;
    uint8_t hit[32];
} cmill_ergo_solution;

/* The size of mainnet's table at a height. A row takes 32 bytes. */
CMILL_API uint32_t cmill_ergo_rows(uint32_t height);

/* The table of one height, for any number of scans. It lies on each device that scans it. If those
 * are GPUs and they fail under "auto", a scan that is long enough builds it again on the host. */
typedef struct cmill_ergo_table cmill_ergo_table;

/* Makes an empty table. */
CMILL_API cmill_status cmill_ergo_table_create(cmill_context *context, cmill_ergo_table **table,
                                               cmill_error *error);

/* `table` may be NULL. */
CMILL_API void cmill_ergo_table_destroy(cmill_ergo_table *table);

/* Fills the table for a height, in the memory it already has if that is large enough. `rows` is 0
 * for cmill_ergo_rows(height). A sample of the rows is recomputed by the reference.
 *
 * A GPU with no room is skipped, with a warning; a table that fits on none of the devices is
 * CMILL_ERROR_TOO_LARGE. After any status but CMILL_OK the table may be empty, and can be built
 * again. */
CMILL_API cmill_status cmill_ergo_table_build(cmill_ergo_table *table, uint32_t height,
                                              uint32_t rows, cmill_run *run, cmill_error *error);

/* Copies `count` rows from `first` on, 32 bytes each. The first byte of a row is always zero. */
CMILL_API cmill_status cmill_ergo_table_read(const cmill_ergo_table *table, uint64_t first,
                                             uint64_t count, uint8_t *rows, cmill_error *error);

/* Finds every winner of the job's range, in ascending order, each recomputed by the reference.
 * Release *solutions with cmill_free; it is NULL if there are none or the call failed.
 *
 * `table` must be of this context and built for the job's height and rows, or be NULL. With NULL,
 * the call builds a table of its own, unless the CPU takes part and the range is too short to pay
 * for one.
 *
 * After CMILL_CANCELLED, *solutions holds every winner of the first run->done nonces. */
CMILL_API cmill_status cmill_ergo_scan(cmill_context *context, const cmill_ergo_table *table,
                                       const cmill_ergo_job *job, cmill_ergo_solution **solutions,
                                       size_t *solution_count, cmill_run *run, cmill_error *error);

/* Writes the hit of every nonce of the job's range, 32 bytes each, as the fast path computes them:
 * this is for comparing implementations. A GPU's are checked as cmill_options.check says. The
 * target is ignored, and `table` is as for cmill_ergo_scan. After CMILL_CANCELLED the first
 * run->done hits are written. */
CMILL_API cmill_status cmill_ergo_hits(cmill_context *context, const cmill_ergo_table *table,
                                       const cmill_ergo_job *job, uint8_t *hits, cmill_run *run,
                                       cmill_error *error);

/* Computes one hit with the reference, without a table. The job's range is ignored. So is its
 * target if `valid` is NULL. */
CMILL_API cmill_status cmill_ergo_verify(const cmill_ergo_job *job, uint64_t nonce, uint8_t hit[32],
                                         bool *valid, cmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
