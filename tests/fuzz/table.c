/* Fuzzes the reader of text tables. */
#include "samples.h"

/* Saving ASCII text as UTF-16 with Windows line ends must change nothing. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { MAX_SIZE = 2048 };
    static const table_request requests[] = {
        {.column_count = 0},
        {.columns = {"y", "t"}, .column_count = 2, .x_count = 1},
        {.columns = {"2", "1"}, .column_count = 2, .x_count = 1},
        {.columns = {"1"}, .column_count = 1, .first_line = 3, .decimal = ','},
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
    const table_request *request = &requests[size % 4];
    const reading plain = read_samples(data, size, *request, true);
    if (is_ascii && !(size >= 7 && memcmp(data, "BZh91AY", 7) == 0))
        expect_same_reading(plain, read_samples(resaved, used, *request, true));
    return 0;
}
