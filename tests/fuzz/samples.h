/* Reads some bytes as a file of samples. */
#ifndef CMILL_TESTS_FUZZ_SAMPLES_H
#define CMILL_TESTS_FUZZ_SAMPLES_H

#include "base/element.h"
#include "fuzz.h"
#include "table/sample_opening.h"
#include "table/sample_reading.h"

#include <stdio.h>
#include <unistd.h>

typedef struct {
    cmill_status status;
    uint64_t count, digest;
} reading;

static inline cmill_status read_through(sample_file *file, reading *result, cmill_error *error) {
    cmill_status status = cmill_samples_open(file, error);
    const size_t batch = 20 * (file->has_columns ? file->array.shape[1] : 3); /* whole rows */
    if (status == CMILL_OK) status = cmill_samples_reserve(file, batch, error);
    for (size_t got = batch; status == CMILL_OK && got == batch; result->count += got) {
        status = cmill_samples_read(file, result->count, batch, error);
        got = status == CMILL_OK ? file->count : 0;
        for (size_t i = 0; i < got * cmill_element_size(file->array.type); i++)
            result->digest = result->digest * 1000003 + (uint8_t)file->data[i];
    }
    return status == CMILL_OK ? cmill_samples_finish(file, error) : status;
}

/* There must be no more bytes than a pipe holds. */
static inline reading read_samples(const void *data, size_t size, table_request columns,
                                   bool through_pipe) {
    int ends[2];
    FILE *stored = through_pipe ? NULL : tmpfile();
    expect(through_pipe ? pipe(ends) == 0 : stored != NULL);
    if (stored) {
        ends[0] = fileno(stored);
        ends[1] = dup(ends[0]);
    }
    expect(write(ends[1], data, size) == (ssize_t)size);
    close(ends[1]);
    if (stored) rewind(stored);
    expect(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);

    sample_file *file = calloc(1, sizeof *file);
    expect(file);
    file->request = (sample_request){.path = "-", .table = columns, .map = true};
    reading result = {0};
    cmill_error error = {0};
    result.status = read_through(file, &result, &error);
    expect(result.status == CMILL_OK || (result.status == CMILL_ERROR_INPUT && error.message[0]));
    cmill_samples_close(file);
    free(file);
    expect((stored ? fclose(stored) : close(ends[0])) == 0);
    return result;
}

static inline void expect_same_reading(reading a, reading b) {
    expect(a.status == b.status);
    expect(a.status != CMILL_OK || (a.count == b.count && a.digest == b.digest));
}

#endif
