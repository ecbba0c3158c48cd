/* The contents of a codebook: the centroids, and the forms of them that the screens read.
 * codebook.h has the functions that build one, and kernel.h says what a screen is.
 *
 * A centroid's code is its row number among the centroids as they were given. A centroid that is
 * not finite, or that repeats an earlier one, can never win. The others are the codebook's entries,
 * and are numbered in ascending order of their codes. Each group numbers its own entries likewise.
 *
 * Single letters are the symbols of the proof in bound.h. */
#ifndef CMILL_ASSIGN_CODEBOOK_LAYOUT_H
#define CMILL_ASSIGN_CODEBOOK_LAYOUT_H

#include "base/util.h"
#include "checkmill/plaid.h"
#include "gpu/shards.h"
#include "os/memory.h"

/* Every CPU kernel multiplies this many centroids at a time. They are called a tile. */
enum { CENTROID_GRAIN = 6 };

/* A codebook of up to this many centroids can use screen_few. That is the fastest method for 64
 * centroids, and at this number it is about level with the others. */
enum { FEW_CENTROIDS = 128 };

/* This is a multiple of every kernel's tile_rows, and it divides FEW_CENTROIDS. */
enum { MAX_TILE_ROWS = 64 };

enum { MAX_GROUPS = 64 };

typedef struct assign_kernel assign_kernel; /* see kernel.h */

/* The numbers that a screen needs for one centroid, besides its elements. */
typedef struct {
    float byte_step, word_step; /* the quantisation step of each integer screen (t) */
    float along;                /* the centred centroid's part along the group's direction (b) */
    float radius;               /* the centroid's factor of the error bound (G) */
    float bias;                 /* the centred centroid's last element, if that is a bias; else 0 */
} centroid_terms;

/* Entries that are screened together, around one centre. The last is repeated until their number
 * is a multiple of CENTROID_GRAIN. */
typedef struct {
    size_t entry_count;
    const uint32_t *codes; /* the code of each entry, in ascending order */
    centroid_terms *terms; /* one for each entry */
    /* The entries quantised to 8 bits (p). Within a tile, the centroids are interleaved four bytes
     * at a time. */
    uint8_t *bytes;
    const float *centre; /* what is subtracted from each scaled centroid (m) */
    /* The unit vector towards the centre (u). It is zero at a bias, and up to the padded width. */
    const float *direction;

    /* If the group is a cluster, no member is further than `extent` from the member whose code is
     * `anchor`. */
    uint32_t anchor;
    double extent;
} centroid_group;

struct cmill_plaid_codebook {
    cmill_context *context;
    const assign_kernel *kernel;
    pages memory; /* holds all of the arrays below */
    size_t count, width;
    size_t screened_width;  /* the width, less one if the last element is a bias */
    uint64_t budgeted;      /* how many of its bytes count against the memory budget */
    const float *centroids; /* as they were given */
    double *norms;          /* the length of each centroid, by code */

    size_t entry_count;
    uint32_t *codes; /* the code of each entry */
    float scale;     /* the power of two by which centroids are multiplied (g) */

    /* The entries as the CPU screens them. The first group has those that are in no cluster, and
     * may be empty. Each further group is a cluster of near-duplicates. */
    centroid_group groups[MAX_GROUPS];
    size_t group_count;

    /* A GPU ignores the groups and takes all entries around one centre, and so does screen_few.
     * They use the bound of plain_bound.h. */
    float *centre;        /* the centre of all entries (m) */
    float *plain_radii;   /* each entry's factor of that bound (G) */
    float largest_radius; /* the largest of plain_radii */
    /* The centred entries (z) for screen_few, or NULL if the codebook does not suit it. A panel has
     * the kernel's tile_rows entries, interleaved one element at a time. The last panel is filled
     * up with copies of the last entry, and so is plain_radii. */
    float *panels;
    gpu_copies *copies; /* the entries on each GPU, uploaded when an assignment first needs them */
};

/* Rounds a width up to a multiple of four, because bytes are multiplied four at a time. */
static inline size_t padded_width(size_t width) {
    return round_up(width, 4);
}

static inline const float *centroid_of(const cmill_plaid_codebook *codebook, size_t code) {
    return codebook->centroids + code * codebook->width;
}

/* Scales a centroid and subtracts the centre. Writes the first `width` elements of the result
 * (z). */
static inline void centre_centroid(float *restrict centred, const cmill_plaid_codebook *codebook,
                                   size_t code, const float *centre, size_t width) {
    const float *centroid = centroid_of(codebook, code), scale = codebook->scale;
    for (size_t i = 0; i < width; i++) centred[i] = scale * centroid[i] - centre[i];
}

#endif
