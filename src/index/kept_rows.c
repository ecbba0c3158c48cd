/* Maps between the numbers of all rows and of the kept ones, and reads the kept ones. */
#include "index/kept_rows.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS_PER_BLOCK = ROWS_PER_WORD * WORDS_PER_BLOCK };
#define BLOCK_SIZE (WORDS_PER_BLOCK * sizeof(uint64_t))

uint64_t cmill_kept_rows_bitmap_size(const row_source *all) {
    return divide_up(all->rows, ROWS_PER_WORD) * sizeof(uint64_t);
}

rank_share cmill_kept_rows_share(const api_call *call, const kept_rows *self) {
    const uint64_t rows = self->all->rows;
    const rank_share blocks = cmill_ranks_share(call, divide_up(rows, ROWS_PER_BLOCK));
    const uint64_t first = min_u64(blocks.first * ROWS_PER_BLOCK, rows);
    return (rank_share){first, min_u64(blocks.count * ROWS_PER_BLOCK, rows - first)};
}

/* Returns the bytes of a block of the bitmap. The last block may be short. */
static uint64_t stored_size(const kept_rows *self, size_t block) {
    return min_u64(BLOCK_SIZE, cmill_kept_rows_bitmap_size(self->all) - block * BLOCK_SIZE);
}

static uint64_t count_bits(uint64_t word) {
    return (uint64_t)__builtin_popcountll(word);
}

cmill_status cmill_kept_rows_count(api_call *call, kept_rows *self) {
    self->block_count = divide_up(self->all->rows, ROWS_PER_BLOCK);
    self->kept_before = calloc(self->block_count + 1, sizeof *self->kept_before);
    if (!self->kept_before) return FAIL_MEMORY(call->error, "the counts of rows");
    const rank_share own = cmill_ranks_share(call, self->block_count);
    uint64_t kept = 0;
    for (size_t block = 0; block < self->block_count; block++) {
        uint64_t words[WORDS_PER_BLOCK] = {0};
        const uint64_t size = stored_size(self, block), offset = block * BLOCK_SIZE;
        const bool is_own = block >= own.first && block < own.first + own.count;
        if (is_own) TRY(cmill_spill_read(&self->bitmap, words, size, offset, call->error));
        /* Only the block's owner has any bits set, so the sum gives every rank a copy. */
        TRY(cmill_ranks_allreduce(call, words, WORDS_PER_BLOCK, REDUCE_SUM));
        if (!is_own) TRY(cmill_spill_write(&self->bitmap, words, size, offset, call->error));
        for (size_t i = 0; i < WORDS_PER_BLOCK; i++) kept += count_bits(words[i]);
        self->kept_before[block + 1] = kept;
    }
    return CMILL_OK;
}

void cmill_kept_rows_close(kept_rows *self) {
    cmill_spill_close(&self->bitmap);
    free(self->kept_before);
    *self = (kept_rows){0};
}

static cmill_status load_block(const kept_rows *self, bitmap_block *block, size_t number,
                               cmill_error *error) {
    if (block->is_loaded && block->number == number) return CMILL_OK;
    *block = (bitmap_block){.number = number};
    TRY(cmill_spill_read(&self->bitmap, block->words, stored_size(self, number),
                         number * BLOCK_SIZE, error));
    uint64_t kept = self->kept_before[number];
    for (size_t i = 0; i < WORDS_PER_BLOCK; i++) {
        block->kept_before[i] = kept;
        kept += count_bits(block->words[i]);
    }
    /* The counts keep the reads of rows in bounds, so a bitmap that disagrees is refused. */
    if (kept != self->kept_before[number + 1])
        return FAIL(error, CMILL_ERROR_IO, "a temporary file came back changed; check the disk");
    block->is_loaded = true;
    return CMILL_OK;
}

cmill_status cmill_kept_before(const kept_rows *self, bitmap_block *block, uint64_t row,
                               uint64_t *count, cmill_error *error) {
    if (row == self->all->rows) {
        *count = self->kept_before[self->block_count];
        return CMILL_OK;
    }
    TRY(load_block(self, block, row / ROWS_PER_BLOCK, error));
    const size_t word = row % ROWS_PER_BLOCK / ROWS_PER_WORD;
    const uint64_t lower_bits = ((uint64_t)1 << row % ROWS_PER_WORD) - 1;
    *count = block->kept_before[word] + count_bits(block->words[word] & lower_bits);
    return CMILL_OK;
}

cmill_status cmill_kept_row_origin(const kept_rows *self, bitmap_block *block, uint64_t kept,
                                   uint64_t *row, cmill_error *error) {
    TRY(load_block(self, block, last_at_most(self->kept_before, self->block_count, kept), error));
    const size_t word = last_at_most(block->kept_before, WORDS_PER_BLOCK, kept);
    uint64_t bits = block->words[word];
    for (uint64_t passed = block->kept_before[word]; passed < kept; passed++)
        bits &= bits - 1; /* This clears the lowest bit that is set. */
    *row = (uint64_t)block->number * ROWS_PER_BLOCK + word * ROWS_PER_WORD +
           (uint64_t)__builtin_ctzll(bits);
    return CMILL_OK;
}

/* The row must lie in this block. */
static bool is_kept(const bitmap_block *block, uint64_t row) {
    return block->words[row % ROWS_PER_BLOCK / ROWS_PER_WORD] >> row % ROWS_PER_WORD & 1;
}

/* Reads as many rows as there is room for, moves the kept ones together, and repeats until it has
 * `count`. That takes far fewer reads than one for each run of kept rows would. */
static cmill_status read_kept(const row_source *source, uint64_t first, size_t count, float *to,
                              void *staging, cmill_error *error) {
    const kept_rows *self = source->state;
    const size_t width = source->columns;
    bitmap_block block;
    block.is_loaded = false;
    for (size_t done = 0; done < count;) {
        uint64_t start;
        TRY(cmill_kept_row_origin(self, &block, first + done, &start, error));
        const size_t taken = min_u64(count - done, ROWS_PER_BLOCK - start % ROWS_PER_BLOCK);
        float *rows = to + done * width;
        TRY(cmill_row_source_read(self->all, start, taken, rows, staging, error));
        for (size_t i = 0; i < taken; i++) {
            if (!is_kept(&block, start + i)) continue;
            memmove(to + done * width, rows + i * width, width * sizeof *to);
            done++;
        }
    }
    return CMILL_OK;
}

row_source cmill_kept_rows_source(const kept_rows *self) {
    row_source source = derived_rows(self->all, read_kept);
    source.rows = self->kept_before[self->block_count];
    source.state = self;
    return source;
}
