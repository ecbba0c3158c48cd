/* The CPU kernel of assignment: several ways to the same codes, each for what the last one left. */
#ifndef CMILL_ASSIGN_KERNEL_H
#define CMILL_ASSIGN_KERNEL_H

#include "checkmill/plaid.h"
#include "os/builds.h"
#include "scheduler/scheduler.h"

/* The centroids of a tile, in every kernel. */
enum { CENTROID_GRAIN = 6 };

/* screen_few is the fastest way for 64 centroids, and about level with the others here. */
enum { FEW_CENTROIDS = 128 };

/* Every kernel's tile_rows divides this, which divides FEW_CENTROIDS. */
enum { MAX_TILE_ROWS = 64 };

typedef struct centroid_group centroid_group;

typedef struct {
    const cmill_plaid_codebook *codebook;
    const centroid_group *group; /* with at least one slot */
    const float *rows;
    int64_t *codes;
    uint32_t *pending; /* the rows that have no code yet */
    size_t pending_count;
    void *scratch;
    const work_lease *lease; /* polled; may be NULL */
} assign_batch;

/* Gives pending rows the code of the group's winner, and takes them off the list. */
typedef cmill_status assign_method(assign_batch *batch);

/* Each screen is about half as fast as the one before, and far sharper. */
typedef enum { SCREEN_BYTES, SCREEN_WORDS, SCREEN_FLOATS, SCREEN_KINDS } screen_kind;

/* What the byte screen's instructions ask of centroids. The letters are those of bound.h. */
typedef struct {
    int levels;     /* the largest element of p */
    int shift;      /* added to each when it is stored */
    bool in_halves; /* whether HALF_NORM_LIMIT applies */
    double balance; /* k */
} byte_format;

typedef struct {
    size_t tile_rows; /* a screen of fewer rows costs as much */
    byte_format bytes;
    uint64_t (*scratch_size)(size_t width, size_t centroids, size_t rows);
    /* In float64, in any order. */
    double (*dot)(const float *a, const float *b, size_t width);
    /* In float32. */
    float (*rough_dot)(const float *a, const float *b, size_t width);
    /* Turns float16 into float32. */
    void (*widen)(float *to, const uint16_t *halves, size_t count);
    /* Writes each row's residual. `to` may be `rows`. */
    void (*subtract_centroids)(float *to, const float *rows, const int64_t *codes, size_t count,
                               const cmill_plaid_codebook *codebook);

    /* A screen leaves the rows that it cannot narrow down. Any may be NULL. */
    assign_method *screens[SCREEN_KINDS];
    assign_method *screen_few; /* only for a codebook that has panels */
    /* These score every centroid and leave no row: by tiles, or for too few rows to fill one. */
    assign_method *score_tiles, *score_rows;
} assign_kernel;

extern const kernel_build cmill_assign_builds[];

#endif
