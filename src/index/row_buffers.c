/* Sizes and places the buffers with which one thread reads rows in batches. */
#include "index/row_buffers.h"

#include "os/memory.h"

enum { BATCH_BYTES = 128 * 1024, MIN_BATCH_ROWS = 16 };

uint64_t cmill_row_buffers_lay_out(row_buffers *buffers, uint8_t *base, const row_source *source) {
    const uint64_t row_size = source->columns * sizeof(float);
    const size_t capacity = max_u64(BATCH_BYTES / row_size, MIN_BATCH_ROWS);
    carver memory = {base, 0};
    buffers->capacity = capacity;
    buffers->rows = carve(&memory, capacity * row_size);
    buffers->workspace = carve(&memory, capacity * row_size);
    buffers->staging = carve(&memory, capacity * source->staging_row_size);
    return memory.size;
}
