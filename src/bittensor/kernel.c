/* The CPU kernel of the Bittensor scan. It takes a tile of consecutive nonces, one in each vector
 * lane, finishes their SHA-256 hashes from the span's plan (plan.h), and hashes the digests with
 * Keccak. */
#include "bittensor/kernel.h"

#include "bittensor/plan.h"
#include "hash/keccak_lanes.h"
#include "hash/sha256_lanes.h"
#include "simd/sha_streams.h"

/* The number of nonces in a tile. Tiles start at multiples of it, so the nonces of a tile differ
 * only in their lowest byte. */
#define TILE (SHA256_DEPTH * LANES32)

/* The first round of the second block that is run for each nonce. SHA instructions do several
 * rounds in a step, so they must start at a multiple of SHA_STEP. */
#ifdef WITH_SHA256
#define FIRST_ROUND ((size_t)FIXED_ROUNDS / SHA_STEP * SHA_STEP)
#else
#define FIRST_ROUND FIXED_ROUNDS
#endif

/* A tile's SHA-256 digests, each as the four 64-bit words that Keccak absorbs. nonce_in_tile tells
 * which nonce a lane of a vector holds. */
#define KECCAK_VECTORS (TILE / LANES64)
typedef struct {
    u64v words[KECCAK_VECTORS][4];
} tile_digests;

/* Computes the second block's keyed words, from FIRST_ROUND on, for LANES32 nonces from `first`
 * on. */
ALWAYS_INLINE void expand_second_block(u32v keyed_words[64], const struct span_plan *plan,
                                       uint64_t first) {
    u32v w[16];
    UNROLL
    for (size_t i = 0; i < FIXED_ROUNDS; i++) w[i] = u32v_splat(plan->second_words[i]);
    w[14] = u32v_iota() + (plan->second_words[14] | (uint8_t)first);
    w[15] = u32v_splat(__builtin_bswap32((uint32_t)(first >> 8)));
    UNROLL
    for (size_t i = FIRST_ROUND; i < 64; i++) {
        const u32v word = i < 16 ? w[i] : sha256_lanes_expand(w, i);
        keyed_words[i] = word + SHA256_K[i];
    }
}

#ifdef WITH_SHA256
static size_t nonce_in_tile(size_t vector, size_t lane) {
    return vector * LANES64 + lane;
}

/* Hashes the second and third blocks of a tile with the CPU's SHA instructions. `keys` holds the
 * second block's keyed words. */
NEVER_INLINE void run_streams(tile_digests *digests, const struct span_plan *plan,
                              const u32v *keys) {
    sha_streams_begin();
    const sha_stream midstate = sha_stream_open(plan->midstate);
    sha_stream start = sha_stream_open(plan->second_state);
    /* If the plan's state falls in the middle of a step, compute the state at FIRST_ROUND
     * instead. */
    if (FIRST_ROUND != FIXED_ROUNDS) {
        start = midstate;
        for (size_t i = 0; i < FIRST_ROUND; i += SHA_STEP) {
            uint32_t words[SHA_STEP];
            for (size_t k = 0; k < SHA_STEP; k++)
                words[k] = plan->second_words[i + k] + SHA256_K[i + k];
            sha_stream_step(&start, words);
        }
    }
    UNROLL_BY(1)
    for (size_t first = 0; first < TILE; first += SHA_STREAMS) {
        sha_stream streams[SHA_STREAMS] = {start, start, start, start}, chained[SHA_STREAMS];
        sha_streams_run(streams, keys + first / LANES32 * 64, first % LANES32, FIRST_ROUND);
        UNROLL
        for (size_t i = 0; i < SHA_STREAMS; i++) {
            streams[i] = sha_stream_add(streams[i], midstate);
            chained[i] = streams[i];
        }
        UNROLL
        for (size_t round = 0; round < 64; round += SHA_STEP) {
            UNROLL
            for (size_t i = 0; i < SHA_STREAMS; i++)
                sha_stream_step(&streams[i], plan->third_keyed_words + round);
        }
        UNROLL
        for (size_t i = 0; i < SHA_STREAMS; i++) {
            uint64_t digest[4];
            sha_stream_digest(digest, sha_stream_add(streams[i], chained[i]));
            UNROLL
            for (size_t k = 0; k < 4; k++)
                memcpy((uint64_t *)&digests->words[(first + i) / LANES64][k] +
                           (first + i) % LANES64,
                       &digest[k], sizeof *digest);
        }
    }
}

NEVER_INLINE void sha256_tile(tile_digests *digests, const struct span_plan *plan, uint64_t first) {
    u32v keyed_words[SHA256_DEPTH * 64];
    UNROLL_BY(1)
    for (size_t vector = 0; vector < SHA256_DEPTH; vector++) {
        expand_second_block(keyed_words + vector * 64, plan, first + vector * LANES32);
        sha_keys_arrange(keyed_words + vector * 64, FIRST_ROUND);
    }
    run_streams(digests, plan, keyed_words);
}

#else
/* A vector of 32-bit lanes becomes two vectors of 64-bit lanes. The first takes its even lanes, and
 * the second its odd lanes. */
static size_t nonce_in_tile(size_t vector, size_t lane) {
    return vector / 2 * LANES32 + 2 * lane + vector % 2;
}

NEVER_INLINE void sha256_tile(tile_digests *digests, const struct span_plan *plan, uint64_t first) {
    u32v keyed_words[SHA256_DEPTH * 64], state[SHA256_DEPTH][8], chained[SHA256_DEPTH][8];
    for (size_t vector = 0; vector < SHA256_DEPTH; vector++)
        expand_second_block(keyed_words + vector * 64, plan, first + vector * LANES32);

    UNROLL
    for (size_t i = 0; i < 8 * SHA256_DEPTH; i++)
        state[i / 8][i % 8] = u32v_splat(plan->second_state[i % 8]);
    sha256_lanes_rounds(state, keyed_words, NULL, FIXED_ROUNDS);

    UNROLL
    for (size_t i = 0; i < 8 * SHA256_DEPTH; i++) {
        state[i / 8][i % 8] += plan->midstate[i % 8];
        chained[i / 8][i % 8] = state[i / 8][i % 8];
    }
    sha256_lanes_rounds(state, NULL, plan->third_keyed_words, 0);
    UNROLL
    for (size_t i = 0; i < 4 * SHA256_DEPTH; i++) {
        const size_t vector = i / 4, k = i % 4;
        const u64v low = (u64v)u32v_swap_bytes(state[vector][2 * k] + chained[vector][2 * k]);
        const u64v high =
            (u64v)u32v_swap_bytes(state[vector][2 * k + 1] + chained[vector][2 * k + 1]);
        digests->words[2 * vector][k] = u64v_join_low(low, high);
        digests->words[2 * vector + 1][k] = u64v_join_high(low, high);
    }
}
#endif

/* Hashes a vector of digests with Keccak-256, and returns the most significant 64 bits of each
 * seal. */
NEVER_INLINE u64v top_words(const u64v digest[4]) {
    u64v state[25] = {digest[0],
                      digest[1],
                      digest[2],
                      digest[3],
                      u64v_splat(KECCAK_ORIGINAL_PAD),
                      [KECCAK256_RATE / 8 - 1] = u64v_splat(1ULL << 63)};
    /* The first and last rounds are outside the loop, so that the compiler can drop the work on
     * input words that are zero and on output words that are not used. */
    keccak_lanes_round(state, KECCAK_IOTA[0]);
    UNROLL_BY(1)
    for (size_t round = 1; round < KECCAK_ROUNDS - 1; round += 2) {
        keccak_lanes_round(state, KECCAK_IOTA[round]);
        keccak_lanes_round(state, KECCAK_IOTA[round + 1]);
    }
    keccak_lanes_round(state, KECCAK_IOTA[KECCAK_ROUNDS - 1]);
    return state[3];
}

/* Returns a mask in which bit i is set if the top word of the seal of nonce `first` + i is at most
 * `top_limit`. */
static uint64_t scan_tile(const struct span_plan *plan, uint64_t first, uint64_t top_limit) {
    tile_digests digests;
    sha256_tile(&digests, plan, first);
    uint64_t passed = 0;
    for (size_t vector = 0; vector < KECCAK_VECTORS; vector++) {
        const u64v tops = top_words(digests.words[vector]);
        for (size_t lane = 0; lane < LANES64; lane++)
            if (UNLIKELY(tops[lane] <= top_limit))
                passed |= (uint64_t)1 << nonce_in_tile(vector, lane);
    }
    return passed;
}

static uint64_t scan(const uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE], uint64_t first,
                     uint64_t count, uint64_t top_limit) {
    struct span_plan plan;
    for (uint64_t done = 0; done < count;) {
        const uint64_t nonce = first + done, skipped = nonce % TILE;
        /* A new plan is needed at the start, and whenever the nonce enters another span. */
        if (done == 0 || nonce << (64 - SPAN_BITS) == 0) cmill_bittensor_plan(&plan, prefix, nonce);
        const uint64_t passed = scan_tile(&plan, nonce - skipped, top_limit) >> skipped;
        if (passed) return done + min_u64((uint64_t)__builtin_ctzll(passed), count - done);
        done += min_u64(TILE - skipped, count - done);
    }
    return count;
}

const bittensor_kernel KERNEL_NAME(cmill_bittensor_kernel) = {scan};
