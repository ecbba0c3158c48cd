/* The CPU kernels for Autolykos v2 (see reference.h). One computes rows of the table, with a row in
 * each vector lane. The other computes hits, with a nonce in each lane. */
#include "ergo/kernel.h"

#include "hash/blake2b_lanes.h"

/* The depth is the number of vectors that are hashed side by side, so that the work on one hides
 * the latency of the other. A depth of two builds the table 5% faster than a depth of one with
 * AVX-512 (Ice Lake), and 6% faster with AVX2 (Zen 3). A scan is limited by memory instead, and
 * there a depth of one is 8 to 20% faster. */
#define ROW_DEPTH ((size_t)2)
#define TRY_DEPTH ((size_t)(LANES64 < 4 ? 2 : 1))
#define ROW_BATCH (ROW_DEPTH * LANES64)
#define TRY_BATCH (TRY_DEPTH * LANES64)
_Static_assert(ERGO_GRAIN % ROW_BATCH == 0 && TRY_DEPTH <= ROW_DEPTH, "batches must fit");

enum { ROW_MESSAGE_SIZE = 8200, ROW_BLOCKS = 65, SUMMED_ROWS = 32 };

typedef struct {
    u64v words[ROW_DEPTH][16];
} message_block;

typedef struct {
    u64v words[ROW_DEPTH][8];
} hash_state;

/* The table rows that a later batch will need. A burst of prefetches would fill the CPU's
 * cache-miss buffers and stall it, so they are issued one at a time, spread through the arithmetic.
 * With the shares below, that is 13% faster on Zen 3 than issuing them in pairs. */
typedef struct {
    const u256 *table;
    const uint64_t *next; /* walks through the byte offsets of a batch's summed rows */
} prefetch_queue;

/* The offsets for a queue with nothing to fetch. They all name row 0, so the code needs no
 * branch. */
static const uint64_t NO_ROWS[SUMMED_ROWS * TRY_BATCH];

/* How many of a try's 32 rows are prefetched during each hash, while rows are picked, and while
 * they are summed. The shares are in proportion to the time that each step takes. */
enum {
    FETCHED_IN_HASH = LANES64 < 8 ? 9 : 6,
    FETCHED_IN_PICKING = LANES64 < 8 ? 2 : 6,
    FETCHED_IN_SUM = SUMMED_ROWS - 3 * FETCHED_IN_HASH - FETCHED_IN_PICKING,
};
_Static_assert(FETCHED_IN_HASH *TRY_BATCH % BLAKE2B_ROUNDS == 0 &&
                   FETCHED_IN_PICKING * LANES64 % 4 == 0,
               "a loop's turns must fetch alike");

/* Issues the prefetches that are due at step `step`, when `rows` of them are spread evenly over the
 * `steps` steps of an unrolled loop. */
ALWAYS_INLINE void prefetch_share(prefetch_queue *queue, size_t rows, size_t step, size_t steps) {
    const size_t count = (step + 1) * rows / steps - step * rows / steps;
    UNROLL
    for (size_t i = 0; i < count; i++) prefetch_to_l2(queue->table, *queue->next++);
}

ALWAYS_INLINE const u256 *row_at(const u256 *table, uint64_t offset) {
    return (const void *)((const char *)table + offset);
}

/* Runs BLAKE2b's compression on `depth` vectors of messages, alternating between them. Unless
 * `queue` is NULL, it prefetches rows along the way. */
ALWAYS_INLINE void compress(size_t depth, hash_state *state, const message_block *block,
                            uint64_t counter, bool last, prefetch_queue *queue) {
    u64v v[ROW_DEPTH][16];
    UNROLL
    for (size_t vector = 0; vector < depth; vector++)
        blake2b_lanes_begin(v[vector], state->words[vector], counter, last);
    UNROLL_BY(1)
    for (size_t round = 0; round < BLAKE2B_ROUNDS; round++) {
        UNROLL
        for (size_t mix = 0; mix < 8 * depth; mix += 2) {
            const size_t vector = mix / 4 % depth, index = mix / (4 * depth) * 4 + mix % 4;
            if (queue)
                prefetch_share(queue, FETCHED_IN_HASH * TRY_BATCH / BLAKE2B_ROUNDS, mix / 2,
                               4 * depth);
            blake2b_lanes_mix_pair(v[vector], block->words[vector], round, index);
        }
    }
    UNROLL
    for (size_t vector = 0; vector < depth; vector++)
        blake2b_lanes_end(state->words[vector], v[vector]);
}

ALWAYS_INLINE void init_state(size_t depth, hash_state *state) {
    UNROLL
    for (size_t vector = 0; vector < depth; vector++) blake2b_lanes_init(state->words[vector]);
}

/* Names one word of message number `item`, in a message_block or a hash_state. */
#define WORD_OF(batch, item, word) (batch).words[(item) / LANES64][word][(item) % LANES64]

/* ---- Rows ---- */

/* Hashes up to ROW_BATCH rows. A row's message is its index and the height, followed by the numbers
 * 0 to 1023 as big-endian 64-bit words. */
static void hash_rows(hash_state *state, uint32_t height, const uint32_t *indexes, size_t count) {
    init_state(ROW_DEPTH, state);
    for (uint64_t number = 0; number < ROW_BLOCKS; number++) {
        const bool last = number == ROW_BLOCKS - 1;
        message_block block;
        UNROLL
        for (size_t i = 0; i < 16; i++) {
            const u64v word =
                u64v_splat(last && i > 0 ? 0 : __builtin_bswap64(16 * number + i - 1));
            for (size_t vector = 0; vector < ROW_DEPTH; vector++) block.words[vector][i] = word;
        }
        if (number == 0)
            for (size_t item = 0; item < count; item++)
                WORD_OF(block, item, 0) = __builtin_bswap64((uint64_t)indexes[item] << 32 | height);
        compress(ROW_DEPTH, state, &block, last ? ROW_MESSAGE_SIZE : (number + 1) * BLAKE2B_BLOCK,
                 last, NULL);
    }
}

static void compute_rows(u256 *rows, uint32_t height, const uint32_t *indexes, size_t count) {
    for (size_t done = 0; done < count; done += ROW_BATCH) {
        const size_t taken = min_u64(ROW_BATCH, count - done);
        hash_state state;
        hash_rows(&state, height, indexes + done, taken);
        for (size_t item = 0; item < taken; item++) {
            u256 *row = &rows[done + item];
            for (size_t i = 0; i < 4; i++)
                row->limb[3 - i] = __builtin_bswap64(WORD_OF(state, item, i));
            row->limb[3] &= UINT64_MAX >> 8;
        }
    }
}

/* ---- The three hashes of a try ---- */

/* Hashes a batch of messages of `size` bytes, each of which fits in one block. */
NEVER_INLINE void hash_block(hash_state *digest, const message_block *block, uint64_t size,
                             prefetch_queue *queue) {
    prefetch_queue local = *queue; /* A local copy can stay in registers. */
    init_state(TRY_DEPTH, digest);
    compress(TRY_DEPTH, digest, block, size, true, &local);
    *queue = local;
}

/* A batch of tries on its way through the three hashes. Offsets are of table rows, in bytes. */
typedef struct {
    message_block work;                       /* msg and nonce */
    uint64_t first_offsets[TRY_BATCH];        /* the row that each try's first hash picked */
    uint64_t offsets[SUMMED_ROWS][TRY_BATCH]; /* the rows that its second hash picked */
} try_batch;

/* Does the first hash, of the message and the nonce, which picks one row for each try. */
static void pick_first_rows(try_batch *batch, const cmill_ergo_job *job, uint64_t first,
                            prefetch_queue *queue) {
    for (size_t vector = 0; vector < TRY_DEPTH; vector++)
        for (size_t i = 0; i < 16; i++)
            batch->work.words[vector][i] = u64v_splat(i < 4 ? load_le64(job->msg + 8 * i) : 0);
    for (size_t item = 0; item < TRY_BATCH; item++)
        WORD_OF(batch->work, item, 4) = __builtin_bswap64(first + item);
    hash_state digest;
    hash_block(&digest, &batch->work, 40, queue);
    for (size_t item = 0; item < TRY_BATCH; item++)
        batch->first_offsets[item] =
            __builtin_bswap64(WORD_OF(digest, item, 3)) % job->rows * sizeof(u256);
}

/* Returns each lane's low 32 bits modulo `rows`. It multiplies by a reciprocal, which gives a
 * quotient that is at most one too small, and then corrects the remainder. */
ALWAYS_INLINE u64v modulo(u64v values, uint32_t rows) {
    const u64v quotient = u64v_multiply_low(values, u64v_splat(UINT32_MAX / rows)) >> 32;
    const u64v rest = (values & UINT32_MAX) - u64v_multiply_low(quotient, u64v_splat(rows));
    return rest - ((u64v)((i64v)rest >= (int64_t)rows) & rows);
}

/* Does the second hash, of the first row, the message and the nonce. That gives a seed, and each of
 * the seed's 32 overlapping 4-byte windows picks a row. */
ALWAYS_INLINE void pick_summed_rows(try_batch *batch, uint32_t rows, const u256 *table,
                                    prefetch_queue *queue) {
    message_block block;
    for (size_t item = 0; item < TRY_BATCH; item++) {
        const u256 *row = row_at(table, batch->first_offsets[item]);
        for (size_t i = 0; i < 4; i++)
            WORD_OF(block, item, i) = __builtin_bswap64(row->limb[3 - i]);
    }
    for (size_t vector = 0; vector < TRY_DEPTH; vector++) {
        u64v *words = block.words[vector];
        UNROLL
        for (size_t i = 4; i < 16; i++)
            words[i] = i < 9 ? batch->work.words[vector][i - 4] : u64v_splat(0);
        /* The row's leading zero byte is not hashed, so the message moves down by one byte. */
        UNROLL
        for (size_t i = 0; i < 9; i++) words[i] = words[i] >> 8 | words[i + 1] << 56;
    }
    hash_state seed;
    hash_block(&seed, &block, 71, queue);

    for (size_t vector = 0; vector < TRY_DEPTH; vector++)
        for (size_t i = 0; i < 4; i++) {
            const u64v here = seed.words[vector][i], next = seed.words[vector][(i + 1) % 4];
            UNROLL
            for (size_t byte = 0; byte < 8; byte++) {
                prefetch_share(queue, FETCHED_IN_PICKING * LANES64 / 4, byte, 8);
                const u64v window =
                    byte <= 4 ? here >> 8 * byte : here >> 8 * byte | next << (64 - 8 * byte);
                u64v_store(&batch->offsets[8 * i + byte][vector * LANES64],
                           modulo((u64v)u32v_swap_bytes((u32v)window), rows) * sizeof(u256));
            }
        }
}

/* Adds the 32 rows of one try. Vector additions do not carry between 64-bit limbs, so each limb is
 * summed modulo 2^64, and its upper 32 bits are also summed separately. The carries are recovered
 * from the two sums at the end. */
ALWAYS_INLINE u256 sum_rows(const try_batch *batch, size_t item, const u256 *table,
                            prefetch_queue *queue) {
    enum { PART_BYTES = VECTOR_BYTES > 16 ? 32 : 16, PARTS = 32 / PART_BYTES };
    typedef uint64_t row_part __attribute__((vector_size(PART_BYTES)));
    row_part wrapped[PARTS] = {0}, upper[PARTS] = {0};
    UNROLL
    for (size_t k = 0; k < SUMMED_ROWS; k++) {
        prefetch_share(queue, FETCHED_IN_SUM, k, SUMMED_ROWS);
        UNROLL
        for (size_t i = 0; i < PARTS; i++) {
            row_part limbs;
            memcpy(&limbs, (const char *)row_at(table, batch->offsets[k][item]) + i * PART_BYTES,
                   PART_BYTES);
            wrapped[i] += limbs;
            upper[i] += limbs >> 32;
        }
    }
    u256 sum, uppers;
    memcpy(&sum, wrapped, sizeof sum);
    memcpy(&uppers, upper, sizeof uppers);
    uint64_t carry = 0;
    UNROLL
    for (size_t i = 0; i < 4; i++) {
        sum.limb[i] += carry;
        const uint64_t lower = sum.limb[i] - (uppers.limb[i] << 32);
        carry = (uppers.limb[i] + (lower >> 32)) >> 32;
    }
    return sum;
}

/* Does the third hash, of the sum of each try's rows, and writes the first `count` hits. */
ALWAYS_INLINE void finish_hits(uint8_t (*hits)[32], size_t count, const try_batch *batch,
                               const u256 *table, prefetch_queue *queue) {
    message_block block;
    for (size_t vector = 0; vector < TRY_DEPTH; vector++)
        for (size_t i = 4; i < 16; i++) block.words[vector][i] = u64v_splat(0);
    for (size_t item = 0; item < TRY_BATCH; item++) {
        const u256 sum = sum_rows(batch, item, table, queue);
        for (size_t i = 0; i < 4; i++) WORD_OF(block, item, i) = __builtin_bswap64(sum.limb[3 - i]);
    }
    hash_state digest;
    hash_block(&digest, &block, 32, queue);
    for (size_t item = 0; item < count; item++)
        for (size_t i = 0; i < 4; i++) store_le64(hits[item] + 8 * i, WORD_OF(digest, item, i));
}

/* ---- Whole ranges ---- */

/* Computes hits with a table. Memory is the bottleneck, so it must never be idle. Four batches go
 * through a pipeline: in each step, three of them do one of the three hashes each, while the rows
 * of the fourth are prefetched. */
static void hits_from_table(uint8_t (*hits)[32], const cmill_ergo_job *job, const u256 *table,
                            uint64_t first, size_t count) {
    enum { IN_FLIGHT = 4 };
    try_batch ring[IN_FLIGHT];
    const size_t batches = divide_up(count, TRY_BATCH);
    for (size_t step = 0; step < batches + IN_FLIGHT - 1; step++) {
        /* While the pipeline fills, these wrap to huge numbers, which skips their steps below. */
        const size_t seeding = step - 1, fetching = step - 2, finishing = step - 3;
        prefetch_queue queue = {table, NO_ROWS};
        if (fetching < batches) queue.next = (const uint64_t *)ring[fetching % IN_FLIGHT].offsets;
        if (step < batches) {
            try_batch *batch = &ring[step % IN_FLIGHT];
            pick_first_rows(batch, job, first + step * TRY_BATCH, &queue);
            for (size_t item = 0; item < TRY_BATCH; item++)
                prefetch_to_l2(table, batch->first_offsets[item]);
        }
        if (seeding < batches)
            pick_summed_rows(&ring[seeding % IN_FLIGHT], job->rows, table, &queue);
        if (finishing < batches)
            finish_hits(hits + finishing * TRY_BATCH,
                        min_u64(TRY_BATCH, count - finishing * TRY_BATCH),
                        &ring[finishing % IN_FLIGHT], table, &queue);
    }
}

/* Computes the `count` rows that `offsets` refer to into a small table, and changes the offsets to
 * refer to that table. */
static void make_private_table(u256 *table, uint32_t height, uint64_t *offsets, size_t count) {
    uint32_t wanted[SUMMED_ROWS * TRY_BATCH];
    for (size_t i = 0; i < count; i++) {
        wanted[i] = (uint32_t)(offsets[i] / sizeof *table);
        offsets[i] = i * sizeof *table;
    }
    compute_rows(table, height, wanted, count);
}

static void hits_without_table(uint8_t (*hits)[32], const cmill_ergo_job *job, uint64_t first,
                               size_t count) {
    for (size_t done = 0; done < count; done += TRY_BATCH) {
        u256 table[SUMMED_ROWS * TRY_BATCH];
        try_batch batch;
        prefetch_queue nothing = {table, NO_ROWS};
        pick_first_rows(&batch, job, first + done, &nothing);
        make_private_table(table, job->height, batch.first_offsets, TRY_BATCH);
        pick_summed_rows(&batch, job->rows, table, &nothing);
        make_private_table(table, job->height, (uint64_t *)batch.offsets, SUMMED_ROWS * TRY_BATCH);
        finish_hits(hits + done, min_u64(TRY_BATCH, count - done), &batch, table, &nothing);
    }
}

static void compute_hits(uint8_t (*hits)[32], const cmill_ergo_job *job, const u256 *table,
                         uint64_t first, size_t count) {
    if (table)
        hits_from_table(hits, job, table, first, count);
    else
        hits_without_table(hits, job, first, count);
}

const ergo_kernel KERNEL_NAME(cmill_ergo_kernel) = {compute_rows, compute_hits};
