#ifndef CMILL_INTEGRATE_FINDINGS_H
#define CMILL_INTEGRATE_FINDINGS_H

#include "integrate/plan.h"

typedef enum {
    NONFINITE_Y,
    NONFINITE_X,
    UNORDERED_X,
    NEGATIVE_WEIGHT,
    FINDING_KINDS,
} finding_kind;

typedef struct {
    uint64_t first[FINDING_KINDS]; /* positions among all the samples, or NO_POSITION */
    double last_value, largest_estimate;
    bool has_nonfinite_value;
} findings;

findings cmill_findings_none(void);

void cmill_findings_merge(findings *all, const findings *some);

static inline void note_finding(findings *found, finding_kind kind, uint64_t position) {
    found->first[kind] = min_u64(found->first[kind], position);
}

typedef struct {
    char text[520];
} place_text;

/* Such as "sample [2, 3] (counting from 0)". */
place_text cmill_place_in_array(const char *name, const uint64_t *shape, size_t dimensions,
                                bool fortran_order, uint64_t position);

typedef struct {
    place_text (*describe)(const void *state, finding_kind kind, uint64_t position);
    const void *state;
} place_namer;

/* Fails if x is not one that the rule can take. */
cmill_status cmill_findings_check(const findings *found, const integral_plan *plan,
                                  place_namer namer, cmill_error *error);

/* Gives the warnings, and fills in the caller's checked struct. */
void cmill_findings_report(const findings *found, api_call *call, place_namer namer, uint64_t lines,
                           uint64_t count, cmill_integral *integral);

#endif
