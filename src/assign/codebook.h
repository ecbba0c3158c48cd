/* Centroids made ready for the screens. The letters are those of bound.h. */
#ifndef CMILL_ASSIGN_CODEBOOK_H
#define CMILL_ASSIGN_CODEBOOK_H

#include "assign/kernel.h"
#include "assign/row_source.h"
#include "os/memory.h"

typedef struct {
    float byte_step, word_step; /* t */
    float along;                /* b */
    float radius;               /* G */
    float bias;                 /* the last element of z, if that is kept apart */
} centroid_terms;

/* Centroids that are screened together, in ascending order. The last is repeated up to a multiple
 * of CENTROID_GRAIN. */
struct centroid_group {
    size_t slot_count;
    const uint32_t *codes;
    centroid_terms *terms;
    uint8_t *bytes;         /* p. A tile has four bytes of each of its centroids in turn. */
    const float *centre;    /* m */
    const float *direction; /* u, to the padded width; zero at a bias */

    /* Of a cluster: no member is further than `extent` from the member `anchor`. */
    uint32_t anchor;
    double extent;
};

enum { MAX_GROUPS = 64 };

struct cmill_plaid_codebook {
    cmill_context *context;
    const assign_kernel *kernel;
    pages memory;
    size_t count, width;
    size_t screened;        /* the width, less a last element that is a bias */
    uint64_t budgeted;      /* of its bytes, those that count against the memory budget */
    const float *centroids; /* as they were given */
    double *norms;

    /* The centroids that can win have slots, in order: those that are finite and repeat no earlier
     * one. */
    size_t slot_count;
    uint32_t *codes;
    float scale; /* g */

    /* The same centroids as the CPU screens them: first those in no cluster, which may be none,
     * then each cluster of near-duplicates. */
    centroid_group groups[MAX_GROUPS];
    size_t group_count;

    /* A GPU takes them all as one, and so does the screen for few. */
    float *centre;        /* m */
    float *plain_radii;   /* the G of plain_bound.h */
    float largest_radius; /* of those */
    /* z, or NULL if they are not few. Each panel has the kernel's tile_rows slots, an element of
     * each in turn. It is filled up with the last slot, as are the radii. */
    float *panels;
    gpu_copies *copies; /* of the slots, made when an assignment first needs them */
};

/* Bytes are multiplied four at a time. */
static inline size_t padded_width(size_t width) {
    return round_up(width, 4);
}

static inline const float *centroid_of(const cmill_plaid_codebook *codebook, size_t code) {
    return codebook->centroids + code * codebook->width;
}

/* The first `width` elements of z. */
static inline void centre_centroid(float *restrict centred, const cmill_plaid_codebook *codebook,
                                   size_t code, const float *centre, size_t width) {
    const float *centroid = centroid_of(codebook, code), scale = codebook->scale;
    for (size_t i = 0; i < width; i++) centred[i] = scale * centroid[i] - centre[i];
}

cmill_status cmill_codebook_check_shape(const row_source *centroids, cmill_error *error);

/* For centroids of a checked shape: the bytes that their codebook holds, and that building it
 * needs besides. */
uint64_t cmill_codebook_size(const row_source *centroids);
uint64_t cmill_codebook_scratch_size(const row_source *centroids);

cmill_status cmill_codebook_build(api_call *call, const row_source *centroids,
                                  cmill_plaid_codebook **codebook);

/* A codebook over adjacent rows that outlive it, which is not counted against the budget. With
 * `ends_in_bias` the screens add the last element's product unrounded. That changes no code, but
 * keeps them sharp where that element is unlike the others; the width is then at least 2. */
cmill_status cmill_codebook_borrow(api_call *call, const float *centroids, size_t count,
                                   size_t width, bool ends_in_bias,
                                   cmill_plaid_codebook **codebook);

#endif
