/* The half of a round of k-means that moves each centroid to the mean of its members, the rows that
 * were assigned to it. They are summed as integers, which gives the same bits in any order and from
 * any number of ranks. */
#ifndef CMILL_INDEX_BUILD_MEANS_H
#define CMILL_INDEX_BUILD_MEANS_H

#include "index/build/gpu_sums.h"

/* The centroids while they are trained, and the round that is in progress. */
typedef struct {
    build_context *build;
    size_t count, width;
    /* The classic recipe follows each centroid with its bias, which kmeans.h explains. The default
     * one keeps each at unit length. */
    bool has_biases;
    float *centroids;

    uint32_t round;        /* counted from 1, or 0 while the first centroids are drawn */
    const row_share *rows; /* those of the round */
    spill codes;           /* an int64 for each of this rank's rows */
    gpu_sums *card_sums;   /* NULL if no card holds the rows */
    char stage[64];
} training;

/* Returns the number of floats from one centroid to the next. */
static inline size_t centroid_stride(const training *self) {
    return self->has_biases ? self->width + 1 : self->width;
}

/* Returns a name for one step of the round, for progress reports. It lasts until the next call. */
const char *cmill_training_stage(training *self, const char *step);

/* Starts each centroid at a different one of the rows. */
cmill_status cmill_draw_centroids(training *self);

/* Moves each centroid to the mean of its members, or to a random row if it has none. *has_moved
 * says whether any has changed, and is the same on every rank. */
cmill_status cmill_move_centroids(training *self, bool *has_moved);

/* Scales a centroid to unit length. One whose members cancel out has no direction, and is given
 * that of the first axis. */
void cmill_make_unit_length(float *centroid, size_t width);

#endif
