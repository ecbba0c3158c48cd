/* Packs residuals into the format that packing.h describes. */
#include "index/store/kernel.h"

#include "index/store/packing.h"
#include "simd/lanes.h"

/* Elements are packed in blocks of this many. */
enum { PACKED_BLOCK = 256 };

/* Finds the buckets of a block at up to 4 bits, by comparing every element with every cutoff. */
ALWAYS_INLINE void count_cutoffs(uint32_t *numbers, const f32v *cutoffs, const float *elements,
                                 uint32_t nbits) {
    for (size_t i = 0; i < PACKED_BLOCK; i += LANES32) {
        const f32v lanes = f32v_load(elements + i);
        i32v below = {0};
        UNROLL
        for (size_t k = 0; k < 15; k++)
            if (k + 1 < 1U << nbits) below -= cutoffs[k] < lanes; /* A true lane is -1. */
        i32v_store(numbers + i, below);
    }
}

/* Finds the buckets of a block at 8 bits, by binary search among the 255 cutoffs. Each step is
 * taken for all the elements in turn, so that their loads overlap. It is added through a mask,
 * because a branch would be mispredicted half of the time. */
ALWAYS_INLINE void bisect_cutoffs(uint32_t *restrict numbers, const float *cutoffs,
                                  const float *elements) {
    for (size_t i = 0; i < PACKED_BLOCK; i++) numbers[i] = 0;
    for (uint32_t step = 128; step > 0; step /= 2)
        for (size_t i = 0; i < PACKED_BLOCK; i++)
            numbers[i] += step & -(uint32_t)(cutoffs[numbers[i] + step - 1] < elements[i]);
}

ALWAYS_INLINE void pack_block(const float *cutoffs, const f32v *cutoff_lanes, const float *elements,
                              uint8_t *restrict packed, uint32_t nbits) {
    const size_t per_byte = 8 / nbits;
    uint32_t numbers[PACKED_BLOCK];
    if (nbits == 8)
        bisect_cutoffs(numbers, cutoffs, elements);
    else
        count_cutoffs(numbers, cutoff_lanes, elements, nbits);
    uint8_t narrow[PACKED_BLOCK];
    for (size_t i = 0; i < PACKED_BLOCK; i++) narrow[i] = (uint8_t)numbers[i];
    /* A byte is filled from its lowest bit, and then all its bits are reversed. That reverses each
     * number, and puts the first one in the highest bits, as the format requires. */
    for (size_t i = 0; i < PACKED_BLOCK / per_byte; i++) {
        uint8_t byte = 0;
        for (size_t k = 0; k < per_byte; k++)
            byte |= (uint8_t)(narrow[i * per_byte + k] << k * nbits);
        byte = (uint8_t)(byte << 4 | byte >> 4);
        byte = (uint8_t)((byte & 0x33) << 2 | (byte >> 2 & 0x33));
        packed[i] = (uint8_t)((byte & 0x55) << 1 | (byte >> 1 & 0x55));
    }
}

/* Is inlined once for each `nbits`. A last, partial block is padded with zeros in a copy. */
ALWAYS_INLINE void pack_as(const float *cutoffs, const float *elements, size_t count,
                           uint8_t *packed, uint32_t nbits) {
    f32v cutoff_lanes[15];
    for (size_t k = 0; k < COUNT_OF(cutoff_lanes); k++) cutoff_lanes[k] = f32v_splat(cutoffs[k]);
    size_t done = 0;
    for (; done + PACKED_BLOCK <= count; done += PACKED_BLOCK)
        pack_block(cutoffs, cutoff_lanes, elements + done, packed + packed_size(done, nbits),
                   nbits);
    if (done == count) return;
    float last_elements[PACKED_BLOCK] = {0};
    uint8_t last_bytes[PACKED_BLOCK];
    memcpy(last_elements, elements + done, (count - done) * sizeof *elements);
    pack_block(cutoffs, cutoff_lanes, last_elements, last_bytes, nbits);
    memcpy(packed + packed_size(done, nbits), last_bytes, packed_size(count - done, nbits));
}

static void pack(const cmill_plaid_buckets *buckets, const float *elements, size_t count,
                 uint8_t *packed) {
    switch (buckets->nbits) {
    case 1: pack_as(buckets->cutoffs, elements, count, packed, 1); break;
    case 2: pack_as(buckets->cutoffs, elements, count, packed, 2); break;
    case 4: pack_as(buckets->cutoffs, elements, count, packed, 4); break;
    default: pack_as(buckets->cutoffs, elements, count, packed, 8); break;
    }
}

const pack_kernel KERNEL_NAME(cmill_pack_kernel) = {.pack = pack};
