/* Keeps a row's best centroid so far, and compares each new candidate with it. The outcome is
 * always that of the exact scores, but cheaper sums decide wherever their error bounds allow. */
#ifndef CMILL_ASSIGN_BEST_SO_FAR_LANES_H
#define CMILL_ASSIGN_BEST_SO_FAR_LANES_H

#include "assign/bound.h"
#include "assign/codebook_layout.h"
#include "assign/reference.h"
#include "simd/lanes.h"

/* Returns a dot product summed in float64. It keeps several partial sums, so its order and its last
 * bits differ from those of the exact score. */
static double dot(const float *a, const float *b, size_t width) {
    enum { CHAINS = 4 };
    f64v sums[CHAINS] = {0};
    size_t i = 0;
    for (; i + CHAINS * LANES64 <= width; i += CHAINS * LANES64) {
        UNROLL
        for (size_t chain = 0; chain < CHAINS; chain++)
            sums[chain] = f64v_multiply_add(f64v_load_f32(a + i + chain * LANES64),
                                            f64v_load_f32(b + i + chain * LANES64), sums[chain]);
    }
    f64v lanes = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (; i + LANES64 <= width; i += LANES64) lanes += f64v_load_f32(a + i) * f64v_load_f32(b + i);
    double total = 0, other = 0;
    UNROLL
    for (size_t lane = 0; lane < LANES64; lane += 2) {
        total += lanes[lane];
        other += lanes[lane + 1];
    }
    for (; i < width; i++) other += (double)a[i] * (double)b[i];
    return total + other;
}

/* Returns a dot product summed in float32. */
static float rough_dot(const float *a, const float *b, size_t width) {
    f32v sums[2] = {0};
    size_t i = 0;
    for (; i + 2 * LANES32 <= width; i += 2 * LANES32) {
        UNROLL
        for (size_t k = 0; k < 2; k++)
            sums[k] = f32v_multiply_add(f32v_load(a + i + k * LANES32),
                                        f32v_load(b + i + k * LANES32), sums[k]);
    }
    float sum = f32v_sum(sums[0] + sums[1]);
    for (; i < width; i++) sum += a[i] * b[i];
    return sum;
}

/* Returns the row's score with `a` less its score with `b`, or 0 if float32 cannot show that they
 * differ by more than `margin`. The centroids are subtracted first, so that near-duplicates lose no
 * precision. */
static inline float clear_lead(const float *row, const float *a, const float *b, size_t width,
                               double margin) {
    f32v leads = {0}, magnitudes = {0};
    size_t i = 0;
    for (; i + LANES32 <= width; i += LANES32) {
        const f32v terms = f32v_load(row + i) * (f32v_load(a + i) - f32v_load(b + i));
        leads += terms;
        magnitudes += f32v_abs(terms);
    }
    float lead = f32v_sum(leads), magnitude = f32v_sum(magnitudes);
    for (; i < width; i++) {
        const float term = row[i] * (a[i] - b[i]);
        lead += term;
        magnitude += fabsf(term);
    }
    return isfinite(lead) && fabsf(lead) > margin + rough_margin(magnitude, width) ? lead : 0;
}

#define NO_BEST UINT32_MAX

/* The best of the candidates that a row has seen. Its scores are NaN until a comparison needs them,
 * so a row's only candidate wins without being scored. */
typedef struct {
    const float *row;
    uint32_t code; /* NO_BEST before the first candidate */
    /* The length of the row, or a little more. The caller must set it before a second candidate. */
    double row_norm;
    double reordered_score; /* from `dot` */
    double exact_score;
} best_so_far;

static inline best_so_far no_best_yet(const float *row) {
    return (best_so_far){
        .row = row, .code = NO_BEST, .row_norm = NAN, .reordered_score = NAN, .exact_score = NAN};
}

/* Makes the centroid `code` the best so far if its exact score is higher. It tries a float32
 * comparison first, then float64 in any order, and computes exact scores only if those are too
 * close to call. The row must be finite, and candidates must come in ascending order of code, so
 * that the earlier one keeps a tie. */
static inline void consider_candidate(best_so_far *self, const cmill_plaid_codebook *codebook,
                                      uint32_t code) {
    if (self->code == NO_BEST) self->code = code;
    if (self->code == code) return;
    const size_t width = codebook->width;
    const float *best = centroid_of(codebook, self->code);
    const float *candidate = centroid_of(codebook, code);
    const double norms = codebook->norms[self->code] + codebook->norms[code];
    const double margin = reordering_margin(self->row_norm, norms, width);
    const float rough_lead = suits_float32(self->row_norm, norms)
                                 ? clear_lead(self->row, candidate, best, width, margin)
                                 : 0;
    if (rough_lead > 0) {
        self->code = code;
        self->reordered_score = NAN;
        self->exact_score = NAN;
    }
    if (rough_lead != 0) return;

    if (isnan(self->reordered_score)) self->reordered_score = dot(self->row, best, width);
    const double reordered_score = dot(self->row, candidate, width);
    const double lead = reordered_score - self->reordered_score;
    if (lead < -margin) return;
    double exact_score = NAN;
    if (lead <= margin) {
        if (isnan(self->exact_score))
            self->exact_score = cmill_assign_score(self->row, best, width);
        exact_score = cmill_assign_score(self->row, candidate, width);
        if (exact_score <= self->exact_score) return;
    }
    self->code = code;
    self->reordered_score = reordered_score;
    self->exact_score = exact_score;
}

#endif
