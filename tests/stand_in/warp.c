/* Emulates a warp's exchanges and the tensor cores' product. Each lane writes its operands to
 * memory that the warp shares, waits for the other lanes, and then reads what it needs. */
#include "warp.h"

#include "base/element.h"
#include "grid.h"
#include "rules.h"

#include <math.h>

enum { ROWS = 16, COLUMNS = 8, DEPTH = 16 };

/* This holds what the lanes of the running warp give each other. A lane may begin the next exchange
 * while others still read this one, so two of these are used in turn. */
typedef struct {
    float values[WARP_THREADS];
    float left[ROWS][DEPTH], right[COLUMNS][DEPTH];
} exchange;

static _Thread_local exchange exchanges[2];
static _Thread_local bool turns[WARP_THREADS];

static unsigned own_lane(void) {
    return threadIdx.x % WARP_THREADS;
}

static exchange *begin_exchange(void) {
    bool *turn = &turns[own_lane()];
    *turn = !*turn;
    return &exchanges[*turn];
}

static const float *share_value(float value) {
    exchange *shared = begin_exchange();
    shared->values[own_lane()] = value;
    wait_for_warp();
    return shared->values;
}

float value_of_lane(float value, unsigned lane) {
    return share_value(value)[lane];
}

uint32_t lanes_where(bool condition) {
    const float *values = share_value(condition);
    uint32_t lanes = 0;
    for (unsigned lane = 0; lane < WARP_THREADS; lane++)
        lanes |= (uint32_t)(values[lane] != 0) << lane;
    return lanes;
}

uint16_t nearest_half(float value) {
    enum { SIGN = 0x8000, INFINITE = 0x7c00, DIGITS = 10, LOWEST_EXPONENT = -14 };
    const int sign = signbit(value) ? SIGN : 0;
    if (!(fabsf(value) < 65520)) return (uint16_t)(sign | INFINITE | (isnan(value) ? 1 : 0));
    const int exponent = fabsf(value) < 0x1p-14F ? LOWEST_EXPONENT : ilogbf(value);
    const int units = (int)rintf(ldexpf(fabsf(value), DIGITS - exponent));
    return (uint16_t)(sign | (((exponent - LOWEST_EXPONENT) << DIGITS) + units));
}

/* The next three functions give the place of a lane's value in each matrix, counted down its
 * columns. They use the strides of CUTLASS's MMA_Traits for this instruction, whereas the kernel
 * follows the pictures in the PTX manual, so each checks the other. */

static unsigned place_in_left(unsigned lane, unsigned value) {
    return lane % 4 * 32 + lane / 4 + value % 2 * 16 + value / 2 % 2 * 8 + value / 4 * 128;
}

static unsigned place_in_right(unsigned lane, unsigned value) {
    return lane % 4 * 16 + lane / 4 + value % 2 * 8 + value / 2 * 64;
}

static unsigned place_in_sums(unsigned lane, unsigned value) {
    return lane % 4 * 32 + lane / 4 + value % 2 * 16 + value / 2 * 8;
}

static float half_at(const uint32_t *words, unsigned index) {
    return half_to_float((uint16_t)(words[index / 2] >> index % 2 * 16));
}

static double cut(double value, double largest, int bits) {
    if (largest == 0) return 0;
    const double unit = ldexp(1, ilogb(largest) - bits);
    return trunc(value / unit) * unit;
}

static float add_truncating(float sum, const float *left, const float *right, int bits) {
    double largest = fabsf(sum);
    for (size_t k = 0; k < DEPTH; k++) largest = fmax(largest, fabsf(left[k] * right[k]));
    double total = cut(sum, largest, bits);
    for (size_t k = 0; k < DEPTH; k++) total += cut(left[k] * right[k], largest, bits);
    return (float)cut(total, fabs(total), 23);
}

static float add_products(float sum, const float *left, const float *right, unsigned column) {
    const long mode = stand_in.tensor_sums;
    if (mode == SUMS_TRUNCATED) return add_truncating(sum, left, right, 23);
    if (mode == SUMS_TOO_COARSE) return add_truncating(sum, left, right, 17);
    double total = sum, magnitudes = fabsf(sum);
    for (size_t k = 0; k < DEPTH; k++) {
        const float product = left[k] * right[k]; /* a product of two float16s is exact */
        total += product;
        magnitudes += fabsf(product);
    }
    if (mode == SUMS_AGAINST_FIRST_COLUMN)
        total += (column ? 1 : -1) * DEPTH * 0x1p-22 * magnitudes;
    return (float)total;
}

void tensor_product(float sums[4], const uint32_t left[4], const uint32_t right[2]) {
    exchange *shared = begin_exchange();
    const unsigned lane = own_lane();
    for (unsigned i = 0; i < 8; i++) {
        const unsigned place = place_in_left(lane, i);
        shared->left[place % ROWS][place / ROWS] = half_at(left, i);
    }
    for (unsigned i = 0; i < 4; i++) {
        const unsigned place = place_in_right(lane, i);
        shared->right[place % COLUMNS][place / COLUMNS] = half_at(right, i);
    }
    wait_for_warp();
    for (unsigned i = 0; i < 4; i++) {
        const unsigned row = place_in_sums(lane, i) % ROWS, column = place_in_sums(lane, i) / ROWS;
        sums[i] = add_products(sums[i], shared->left[row], shared->right[column], column);
    }
}
