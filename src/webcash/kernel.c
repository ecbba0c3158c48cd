/* The CPU kernel of the Webcash scan.
 *
 * Only the last SHA-256 block of a preimage holds the nonce, and that block's message schedule
 * depends only on the nonce and the size of the prefix. The kernel therefore expands the schedule
 * once for a tile of consecutive nonces, one in each lane, and every work unit runs its 64 rounds
 * from that schedule. A large batch costs the same as it would with one unit in each lane, and no
 * lane is idle even when there are few units. */
#include "webcash/kernel.h"

#include "hash/sha256_lanes.h"
#include "simd/sha_streams.h"
#include "webcash/reference.h"

#ifdef WITH_SHA256
#define TILE_VECTORS (WEBCASH_GRAIN / LANES32)
#else
#define TILE_VECTORS SHA256_DEPTH
#endif
#define TILE (TILE_VECTORS * LANES32)
_Static_assert(WEBCASH_GRAIN % TILE == 0, "leases should hold whole tiles");

/* WORD(a, b, c) is the base64 encoding of the three decimal digits a, b and c, as one 32-bit word
 * of the message. */
#define BASE64_OF(sextet)                                                                          \
    ((sextet) < 26 ? 'A' + (sextet) : (sextet) < 52 ? 'a' - 26 + (sextet) : '0' - 52 + (sextet))
#define WORD(a, b, c)                                                                              \
    (BASE64_OF(12 + (a) / 4) << 24 | BASE64_OF((a) % 4 * 16 + 3) << 16 | BASE64_OF((b)*4) << 8 |   \
     BASE64_OF(48 + (c)))
#define TEN(a, b)                                                                                  \
    WORD(a, b, 0), WORD(a, b, 1), WORD(a, b, 2), WORD(a, b, 3), WORD(a, b, 4), WORD(a, b, 5),      \
        WORD(a, b, 6), WORD(a, b, 7), WORD(a, b, 8), WORD(a, b, 9)
#define HUNDRED(a)                                                                                 \
    TEN(a, 0), TEN(a, 1), TEN(a, 2), TEN(a, 3), TEN(a, 4), TEN(a, 5), TEN(a, 6), TEN(a, 7),        \
        TEN(a, 8), TEN(a, 9)

/* The words for 000 to 999. The first 20 are repeated at the end, so that one vector load works
 * even where the nonces cross a multiple of 1,000. */
static const uint32_t digit_words[] = {HUNDRED(0), HUNDRED(1), HUNDRED(2), HUNDRED(3),
                                       HUNDRED(4), HUNDRED(5), HUNDRED(6), HUNDRED(7),
                                       HUNDRED(8), HUNDRED(9), TEN(0, 0),  TEN(0, 1)};

/* The 64 keyed words for each vector of nonces in a tile. They have one nonce in each lane, except
 * in builds with SHA instructions, where sha_keys_arrange has reordered them. */
typedef struct {
    u32v keyed_words[TILE_VECTORS * 64];
} tile_schedule;

/* Computes the keyed words for LANES32 nonces from `nonce` on. The block holds the nonce's upper
 * three digits, its lower three, the closing brace of the JSON, and SHA-256's padding. */
ALWAYS_INLINE void expand_vector(u32v keyed_words[64], size_t nonce, uint64_t prefix_size) {
    enum { CLOSING_BRACE = 0x66513d3d }; /* "fQ==" */
    const uint64_t bits = (prefix_size + CMILL_WEBCASH_TAIL_SIZE) * 8;
    const size_t high = nonce / 1000, low = nonce % 1000;
    const u32v past_thousand = (u32v)(u32v_iota() + (uint32_t)low >= 1000);
    u32v w[16] = {
        u32v_choose(past_thousand, u32v_splat(digit_words[high + 1]),
                    u32v_splat(digit_words[high])),
        u32v_load(&digit_words[low]),
        u32v_splat(CLOSING_BRACE),
        u32v_splat(0x80000000),
        [14] = u32v_splat((uint32_t)(bits >> 32)),
        [15] = u32v_splat((uint32_t)bits),
    };
    UNROLL
    for (size_t i = 0; i < 64; i++) {
        const u32v word = i < 16 ? w[i] : sha256_lanes_expand(w, i);
        keyed_words[i] = word + SHA256_K[i];
    }
}

NEVER_INLINE void expand_schedule(tile_schedule *schedule, uint32_t first, uint64_t prefix_size) {
    UNROLL_BY(1)
    for (size_t v = 0; v < TILE_VECTORS; v++) {
        expand_vector(schedule->keyed_words + 64 * v, first + v * LANES32, prefix_size);
#ifdef WITH_SHA256
        sha_keys_arrange(schedule->keyed_words + 64 * v, 0);
#endif
    }
}

/* first_words hashes a tile of nonces for one unit. It gives only the first word of each digest,
 * and the caller must still add midstate[0] to it. That word is enough to count the zeros of all
 * but one try in 2^32. */
#ifdef WITH_SHA256
NEVER_INLINE void first_words(uint32_t words[TILE], const tile_schedule *schedule,
                              const uint32_t midstate[8]) {
    sha_streams_begin();
    const sha_stream start = sha_stream_open(midstate);
    UNROLL_BY(1)
    for (size_t first = 0; first < TILE; first += SHA_STREAMS) {
        sha_stream streams[SHA_STREAMS] = {start, start, start, start};
        sha_streams_run(streams, schedule->keyed_words + first / LANES32 * 64, first % LANES32, 0);
        UNROLL
        for (size_t i = 0; i < SHA_STREAMS; i++)
            words[first + i] = sha_stream_first_word(streams[i]);
    }
}
#else
ALWAYS_INLINE void first_words(uint32_t words[TILE], const tile_schedule *schedule,
                               const uint32_t midstate[8]) {
    u32v state[TILE_VECTORS][8];
    UNROLL
    for (size_t i = 0; i < 8 * TILE_VECTORS; i++) state[i / 8][i % 8] = u32v_splat(midstate[i % 8]);
    sha256_lanes_rounds(state, schedule->keyed_words, NULL, 0);
    UNROLL
    for (size_t v = 0; v < TILE_VECTORS; v++) u32v_store(words + v * LANES32, state[v][0]);
}
#endif

/* Updates `best` from the first digest words of the nonces from `first` on, ignoring those at or
 * past `end`. If a word is zero, the reference counts the zeros that follow it. */
NEVER_INLINE void keep_best(webcash_best *best, u32v words, uint32_t first, uint32_t end) {
    for (uint32_t lane = 0; lane < LANES32 && first + lane < end; lane++) {
        const uint32_t zeros = words[lane]
                                   ? (uint32_t)__builtin_clz(words[lane])
                                   : cmill_webcash_reference(best->unit, first + lane).zeros;
        if (zeros >= best->zeros) {
            best->zeros = zeros;
            best->nonce = first + lane;
        }
    }
}

static void scan(webcash_best *bests, size_t unit_count, uint32_t first, uint32_t count) {
    const uint32_t end = first + count;
    for (; first < end; first += TILE) {
        tile_schedule schedule;
        expand_schedule(&schedule, first, bests->unit->prefix_size);
        for (webcash_best *best = bests; best < bests + unit_count; best++) {
            const uint32_t *midstate = best->unit->midstate;
            uint32_t words[TILE];
            first_words(words, &schedule, midstate);
            const u32v limit = u32v_splat(best->zeros < 32 ? UINT32_MAX >> best->zeros : 0);
            UNROLL
            for (uint32_t at = 0; at < TILE; at += LANES32) {
                const u32v firsts = u32v_load(words + at) + midstate[0];
                if (UNLIKELY(u32v_at_most(firsts, limit))) keep_best(best, firsts, first + at, end);
            }
        }
    }
}

const webcash_kernel KERNEL_NAME(cmill_webcash_kernel) = {scan};
