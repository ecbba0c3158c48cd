/* Ergo's proof of work, Autolykos v2. Each nonce is hashed with a message and with 33 rows of a
 * large table that depends on the block's height. The result is called its hit, and the nonce wins
 * if the hit is below the target. Hits, targets and rows are 32-byte big-endian numbers. */
#ifndef CHECKMILL_ERGO_H
#define CHECKMILL_ERGO_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cmill_ergo_job {
    size_t struct_size;
    uint32_t height;
    uint32_t rows; /* the size of the table; default: cmill_ergo_rows(height) */
    uint8_t msg[32];
    uint8_t target[32]; /* a nonce wins if its hit is below this; not zero */
    uint64_t start;     /* the first nonce */
    uint64_t count;     /* at least 1; the range may not pass 2^64 */
} cmill_ergo_job;

typedef struct cmill_ergo_solution {
    uint64_t nonce;
    uint8_t hit[32];
} cmill_ergo_solution;

/* Returns the number of rows in mainnet's table at a height. A row takes 32 bytes. */
CMILL_API uint32_t cmill_ergo_rows(uint32_t height);

/* The table for one height, which any number of scans may use. Each device that scans has a copy.
 * If those devices are GPUs that "auto" chose and they fail, a scan builds the table again on the
 * host, provided that it is long enough to gain by that. */
typedef struct cmill_ergo_table cmill_ergo_table;

/* Makes an empty table. */
CMILL_API cmill_status cmill_ergo_table_create(cmill_context *context, cmill_ergo_table **table,
                                               cmill_error *error);

/* Destroys a table, which may be NULL. */
CMILL_API void cmill_ergo_table_destroy(cmill_ergo_table *table);

/* Builds the table for a height, reusing its memory if that is large enough. A `rows` of 0 means
 * cmill_ergo_rows(height). A sample of the rows is recomputed by the reference.
 *
 * A GPU that has no room for the table is skipped, with a warning. If it fits on none of the
 * devices, the status is CMILL_ERROR_TOO_LARGE. After any status but CMILL_OK the table may be
 * empty, and can be built again. */
CMILL_API cmill_status cmill_ergo_table_build(cmill_ergo_table *table, uint32_t height,
                                              uint32_t rows, cmill_run *run, cmill_error *error);

/* Copies `count` rows from `first` on, 32 bytes each. The first byte of a row is always zero. */
CMILL_API cmill_status cmill_ergo_table_read(const cmill_ergo_table *table, uint64_t first,
                                             uint64_t count, uint8_t *rows, cmill_error *error);

/* Finds every winning nonce in the job's range, in ascending order. Each is recomputed by the
 * reference. Release *solutions with cmill_free. It is NULL if there are no winners or the call
 * failed.
 *
 * `table` must belong to this context and be built for the job's height and rows, or else be NULL.
 * With NULL, the call builds a temporary table. It does without one if the CPU takes part and the
 * range is so short that building it would cost more than it saves.
 *
 * After CMILL_CANCELLED, *solutions holds every winner among the first run->done nonces. */
CMILL_API cmill_status cmill_ergo_scan(cmill_context *context, const cmill_ergo_table *table,
                                       const cmill_ergo_job *job, cmill_ergo_solution **solutions,
                                       size_t *solution_count, cmill_run *run, cmill_error *error);

/* Writes the hit of every nonce in the job's range, 32 bytes each, as the fast kernels compute
 * them. This is meant for comparing implementations. A GPU's hits are checked as
 * cmill_options.check says. The target is ignored, and `table` has the same meaning as in
 * cmill_ergo_scan. After CMILL_CANCELLED, the first run->done hits have been written. */
CMILL_API cmill_status cmill_ergo_hits(cmill_context *context, const cmill_ergo_table *table,
                                       const cmill_ergo_job *job, uint8_t *hits, cmill_run *run,
                                       cmill_error *error);

/* Computes one nonce's hit with the reference, without a table, and sets *valid to whether it wins.
 * The job's range is ignored. `valid` may be NULL, and then the target is ignored too. */
CMILL_API cmill_status cmill_ergo_verify(const cmill_ergo_job *job, uint64_t nonce, uint8_t hit[32],
                                         bool *valid, cmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
