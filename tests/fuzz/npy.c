/* Fuzzes the reader of NPY files. */
#include "samples.h"

/* A pipe, whose size is not known ahead, must give what a file does. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size > 4096 || !cmill_npy_has_magic(data, size)) return 0;
    const table_request requests[] = {{.column_count = 0},
                                      {.columns = {"2", "1"}, .column_count = 2}};
    for (size_t i = 0; i < 2; i++)
        expect_same_reading(read_samples(data, size, requests[i], false),
                            read_samples(data, size, requests[i], true));
    return 0;
}
