/* The table of functions that the CPU kernel of assignment has for each instruction set.
 *
 * A row's winner is the centroid with the highest exact score (reference.h). A screen finds it
 * cheaply: it estimates every score at low precision, rules out the centroids that cannot win under
 * a proven error bound (bound.h), and compares only the remaining candidates exactly. If too many
 * candidates remain, it leaves the row to a more precise method. All methods give the same code. */
#ifndef CMILL_ASSIGN_KERNEL_H
#define CMILL_ASSIGN_KERNEL_H

#include "assign/kernel_batch.h"
#include "assign/pruned/layout.h"
#include "os/builds.h"

/* How centroids must be quantised to suit the byte screen's instructions. */
typedef struct {
    int levels;     /* the largest magnitude of a quantised element */
    int shift;      /* is added to each element when it is stored */
    bool in_halves; /* whether sums are kept in 16 bits, so that HALF_NORM_LIMIT applies */
    double balance; /* k in bound.h */
} byte_format;

struct assign_kernel {
    /* The screens take this many rows at a time, so fewer rows cost just as much. */
    size_t tile_rows;
    byte_format bytes;
    /* Returns the bytes of scratch that any method needs for a batch of this many rows. */
    uint64_t (*scratch_size)(size_t width, size_t centroids, size_t rows);
    /* Returns a dot product that is summed in float64, in any order. */
    double (*dot)(const float *a, const float *b, size_t width);
    /* Returns a dot product that is summed in float32, in any order. */
    float (*rough_dot)(const float *a, const float *b, size_t width);
    /* Converts float16 to float32. */
    void (*widen)(float *to, const uint16_t *halves, size_t count);
    /* Writes each row's residual, which is the row less its centroid. `to` may be `rows`. */
    void (*subtract_centroids)(float *to, const float *rows, const int64_t *codes, size_t count,
                               const cmill_plaid_codebook *codebook);

    /* A screen leaves pending the rows that it cannot narrow down. Any of them may be NULL. */
    assign_method *screens[SCREEN_KINDS];
    assign_method *screen_few; /* only for a codebook that has panels */
    /* These two score every centroid, and leave no row pending. score_tiles takes a vector of rows
     * at a time, and score_rows is for when there are too few rows to fill a tile. */
    assign_method *score_tiles, *score_rows;

    pruning_kernel pruning;
};

extern const kernel_build cmill_assign_builds[];

#endif
