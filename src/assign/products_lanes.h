/* The inner loops of the screens, which multiply a tile of rows by a tile of centroids. Single
 * letters are the symbols of bound.h. */
#ifndef CMILL_ASSIGN_PRODUCTS_LANES_H
#define CMILL_ASSIGN_PRODUCTS_LANES_H

#include "assign/rows_lanes.h"
#include "base/bytes.h"

/* A tile of rows is this many vectors. Its sums, one step of its rows and the temporaries then just
 * fill the registers. */
#define TILE_VECTORS ((size_t)VECTOR_REGISTERS / 8)
#define TILE_ROWS (TILE_VECTORS * LANES32)
#define TILE_SUMS (CENTROID_GRAIN * TILE_VECTORS)

/* Adds one step of the products to a tile's sums, for its first `vectors` vectors of rows. The sums
 * may be of any type that `multiply` takes, and the one for centroid c and vector v is at index c *
 * TILE_VECTORS + v. Each centroid's step lies `apart` bytes after that of the one before. */
#define MULTIPLY_STEP(multiply, sums, rows, vectors, centroids, apart)                             \
    UNROLL                                                                                         \
    for (size_t c = 0; c < CENTROID_GRAIN; c++) {                                                  \
        const u32v centroid = u32v_splat(load_le32((centroids) + c * (apart)));                    \
        UNROLL                                                                                     \
        for (size_t v = 0; v < (vectors); v++)                                                     \
            (sums)[c * TILE_VECTORS + v] =                                                         \
                multiply((sums)[c * TILE_VECTORS + v], centroid, (rows)[v]);                       \
    }

ALWAYS_INLINE void convert_sums(f32v products[TILE_SUMS], const i32v sums[TILE_SUMS]) {
    UNROLL
    for (size_t i = 0; i < TILE_SUMS; i++) products[i] = __builtin_convertvector(sums[i], f32v);
}

ALWAYS_INLINE f32v add_floats(f32v sum, u32v centroid, u32v rows) {
    return f32v_multiply_add((f32v)rows, (f32v)centroid, sum);
}

/* Computes a tile's dot products in float32 (Y.z). */
ALWAYS_INLINE void multiply_floats(f32v products[TILE_SUMS], const u32v *rows,
                                   const uint8_t *centroids, size_t apart, size_t steps) {
    UNROLL
    for (size_t i = 0; i < TILE_SUMS; i++) products[i] = f32v_splat(0);
    const uint8_t *const end = centroids + 4 * steps;
    do {
        MULTIPLY_STEP(add_floats, products, rows, TILE_VECTORS, centroids, apart)
        rows += TILE_VECTORS;
        centroids += 4;
    } while (centroids < end);
}

#ifdef DOT_WORDS
/* Computes a tile's dot products of 16-bit integers (q.p). */
ALWAYS_INLINE void multiply_words(f32v products[TILE_SUMS], const u32v *rows,
                                  const uint8_t *centroids, size_t apart, size_t steps) {
    i32v sums[TILE_SUMS] = {0};
    const uint8_t *const end = centroids + 4 * steps;
    do {
        MULTIPLY_STEP(i32v_dot_words, sums, rows, TILE_VECTORS, centroids, apart)
        rows += TILE_VECTORS;
        centroids += 4;
    } while (centroids < end);
    convert_sums(products, sums);
}
#endif

#ifdef DOT_BYTE_LEVELS
/* Computes a tile's dot products of bytes (q.p) over the segment from element `first` to `end`. The
 * sums start from the vectors that pack_rows puts before each segment. */
ALWAYS_INLINE void multiply_segment(i32v totals[TILE_SUMS], const u32v *rows, size_t vectors,
                                    const uint8_t *centroids, size_t first, size_t end) {
    rows += packed_steps(first, SCREEN_BYTES) * TILE_VECTORS;
    byte_sums sums[TILE_SUMS];
    UNROLL
    for (size_t i = 0; i < TILE_SUMS; i++) sums[i] = (byte_sums)rows[i % TILE_VECTORS % vectors];
    const uint8_t *step = centroids + first * CENTROID_GRAIN;
    do {
        rows += TILE_VECTORS;
        MULTIPLY_STEP(dot_bytes, sums, rows, vectors, step, 4)
        step += (size_t)4 * CENTROID_GRAIN;
    } while (step < centroids + end * CENTROID_GRAIN);
    UNROLL
    for (size_t i = 0; i < TILE_SUMS; i++) totals[i] = dot_total(sums[i]);
}

/* Adds one more segment to the totals. It is never inlined, so that the totals stay in memory and
 * leave the registers to the sums. */
NEVER_INLINE void add_segment(i32v totals[TILE_SUMS], const u32v *rows, size_t vectors,
                              const uint8_t *centroids, size_t first, size_t end) {
    i32v more[TILE_SUMS];
    if (vectors == 1) {
        multiply_segment(more, rows, 1, centroids, first, end);
        UNROLL
        for (size_t i = 0; i < TILE_SUMS; i += TILE_VECTORS) totals[i] += more[i];
        return;
    }
    multiply_segment(more, rows, TILE_VECTORS, centroids, first, end);
    UNROLL
    for (size_t i = 0; i < TILE_SUMS; i++) totals[i] += more[i];
}

/* Computes a tile's dot products of bytes (q.p), for one vector of rows or for all of them. `width`
 * is the padded width. */
ALWAYS_INLINE void multiply_bytes(f32v products[TILE_SUMS], const u32v *rows, size_t vectors,
                                  const uint8_t *centroids, size_t width) {
    i32v totals[TILE_SUMS];
    multiply_segment(totals, rows, vectors, centroids, 0, min_u64(width, SEGMENT));
    if (UNLIKELY(width > SEGMENT)) {
        i32v stored[TILE_SUMS];
        UNROLL
        for (size_t i = 0; i < TILE_SUMS; i++) stored[i] = totals[i];
        for (size_t first = SEGMENT; first < width; first += SEGMENT)
            add_segment(stored, rows, vectors, centroids, first, min_u64(width, first + SEGMENT));
        UNROLL
        for (size_t i = 0; i < TILE_SUMS; i++) totals[i] = stored[i];
    }
    convert_sums(products, totals);
}
#endif

#endif
