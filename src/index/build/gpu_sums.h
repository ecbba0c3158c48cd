/* Sums the members of each centroid on a card that holds the sample, and checks every sum.
 *
 * A row's checksum is the sum of its fixed-point elements, each times a random odd weight, plus one
 * more weight that counts the row, modulo 2^64. The host finds those once. Checksums are linear, so
 * in each round those of a centroid's members must add up to the checksum of its sums.
 *
 * One wrong sum always shows. Several errors that are each below 2^k cancel out with a chance of at
 * most 2^(k - 62). Very large errors are caught by a second check, that each sum is within the
 * range that its number of members allows.
 */
#ifndef CMILL_INDEX_BUILD_GPU_SUMS_H
#define CMILL_INDEX_BUILD_GPU_SUMS_H

#include "assign/resident_rows.h"
#include "index/build/build_context.h"

/* The caller sets the first three members, and leaves the others at zero. */
typedef struct {
    build_context *build;
    const row_source *sample;
    const resident_rows *resident;

    spill checksums;   /* one for each row of the sample */
    uint64_t *weights; /* width + 1 of them; NULL until the checksums are made */
} gpu_sums;

/* Writes to `sums`, for each centroid, the sums of its members' elements in fixed point, and then
 * the number of members.
 * `codes` has an int64 for each row. Sets *is_done to false, and leaves `sums` alone, if no card
 * can do it. It takes as much memory again as `sums`. Progress is reported under the name `stage`.
 */
cmill_status cmill_gpu_sums_find(gpu_sums *self, const char *stage, const spill *codes,
                                 uint64_t *sums, bool *is_done);

void cmill_gpu_sums_close(gpu_sums *self);

#endif
