/* Fuzzes the reader of text tables. */
#include "samples.h"

#include "base/util.h"

/* Saving ASCII text as UTF-16 with Windows line ends must change nothing. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { MAX_SIZE = 2048 };
    static const table_request requests[] = {
        {.column_count = 0},
        {.columns = {"y", "t"}, .column_count = 2, .x_count = 1},
        {.columns = {"2", "1"}, .column_count = 2, .x_count = 1},
        {.columns = {"1"}, .column_count = 1, .first_line = 3, .decimal = ','},
        {.columns = {"all", "1"}, .column_count = 2, .x_count = 1, .allows_missing = true},
        {.columns = {"3", "2", "1"}, .column_count = 3, .x_count = 2, .has_date = true},
        {.allows_missing = true},
    };
    if (size > MAX_SIZE) return 0;
    uint8_t resaved[4 * MAX_SIZE];
    size_t used = 0;
    bool is_ascii = true;
    for (size_t i = 0; i < size; i++) {
        is_ascii &= (data[i] >= ' ' && data[i] < 0x7f) || data[i] == '\t' || data[i] == '\n';
        if (data[i] == '\n') {
            resaved[used++] = '\r';
            resaved[used++] = 0;
        }
        resaved[used++] = data[i];
        resaved[used++] = 0;
    }
    const table_request *request = &requests[size % COUNT_OF(requests)];
    const reading plain = read_samples(data, size, *request, true);
    /* Some other formats are known by first bytes that are plain text. */
    byte_stream start = {.start_size = min_u64(size, sizeof start.start)};
    memcpy(start.start, data, start.start_size);
    if (is_ascii && !cmill_stream_foreign_format(&start) && !is_wav(&start))
        expect_same_reading(plain, read_samples(resaved, used, *request, true));
    return 0;
}
