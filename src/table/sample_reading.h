/* Reading an open file of samples, a range of samples at a time. */
#ifndef CMILL_TABLE_SAMPLE_READING_H
#define CMILL_TABLE_SAMPLE_READING_H

#include "table/sample_file.h"

/* Returns the bytes of memory that reading ranges of up to `max_count` samples takes. */
uint64_t cmill_samples_memory(const sample_file *file, size_t max_count);

/* Allocates the buffers for ranges of up to `max_count` samples. Call it before reading. */
cmill_status cmill_samples_reserve(sample_file *file, size_t max_count, cmill_error *error);

/* Reads `count` samples from position `first` on, and sets the file's `data` and `count` to them.
 * They are adjacent and in the host's byte order. There are fewer than `count` only at the end of
 * the array. Picked columns are read in whole rows. */
cmill_status cmill_samples_read(sample_file *file, uint64_t first, size_t count,
                                cmill_error *error);

/* Checks, once everything is read, that the file has not shrunk, and that a pipe has no more to
 * give than its header said. */
cmill_status cmill_samples_finish(sample_file *file, cmill_error *error);

/* Gives random access to a file that lacks it, by copying its samples to a nameless file in
 * $TMPDIR. It copies `max_count` samples at a time. */
cmill_status cmill_samples_spool(sample_file *file, size_t max_count, cmill_error *error);

/* Makes later ranges follow Fortran's order if the file is in C's, or the reverse. The file must
 * have random access. */
static inline void samples_transpose(sample_file *file) {
    file->array.fortran_order = !file->stored.fortran_order;
}

#endif
