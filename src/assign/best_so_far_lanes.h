/* Settles, by the rule, which of a row's candidates wins. */
#ifndef CMILL_ASSIGN_BEST_SO_FAR_LANES_H
#define CMILL_ASSIGN_BEST_SO_FAR_LANES_H

#include "assign/bound.h"
#include "assign/codebook_layout.h"
#include "assign/reference.h"
#include "simd/lanes.h"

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
    for (size_t lane = 0; lane < LANES64; lane += 2) total += lanes[lane], other += lanes[lane + 1];
    for (; i < width; i++) other += (double)a[i] * (double)b[i];
    return total + other;
}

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

/* How far one centroid's score lies above another's, or 0 if float32 cannot say that it is by more
 * than `margin`. Their difference is taken first, so near-duplicates lose no precision. */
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
        lead += term, magnitude += fabsf(term);
    }
    return isfinite(lead) && fabsf(lead) > margin + rough_margin(magnitude, width) ? lead : 0;
}

#define NO_LEADER UINT32_MAX

/* Scores are NaN until they are needed: a lone candidate wins unscored. */
typedef struct {
    const float *row;
    uint32_t leader;
    double row_norm; /* or a little more; set by whoever opens the contest */
    double quick_score, rule_score;
} contest;

static inline contest open_contest(const float *row) {
    return (contest){row, NO_LEADER, NAN, NAN, NAN};
}

/* The row is finite, and candidates come in ascending order. */
static inline void enter_contest(contest *self, const cmill_plaid_codebook *codebook,
                                 uint32_t code) {
    if (self->leader == NO_LEADER) self->leader = code;
    if (self->leader == code) return;
    const size_t width = codebook->width;
    const float *leader = centroid_of(codebook, self->leader);
    const float *challenger = centroid_of(codebook, code);
    const double norms = codebook->norms[self->leader] + codebook->norms[code];
    const double margin = reordering_margin(self->row_norm, norms, width);
    const float rough_lead = suits_float32(self->row_norm, norms)
                                 ? clear_lead(self->row, challenger, leader, width, margin)
                                 : 0;
    if (rough_lead > 0) *self = (contest){self->row, code, self->row_norm, NAN, NAN};
    if (rough_lead != 0) return;

    if (isnan(self->quick_score)) self->quick_score = dot(self->row, leader, width);
    const double quick_score = dot(self->row, challenger, width),
                 lead = quick_score - self->quick_score;
    if (lead < -margin) return;
    double rule_score = NAN;
    if (lead <= margin) {
        if (isnan(self->rule_score))
            self->rule_score = cmill_assign_score(self->row, leader, width);
        rule_score = cmill_assign_score(self->row, challenger, width);
        if (rule_score <= self->rule_score) return;
    }
    self->leader = code;
    self->quick_score = quick_score;
    self->rule_score = rule_score;
}

#endif
