/* Records the problems that are noticed in the samples during an integration, such as a NaN or an x
 * that turns back. Only the first position of each kind is kept, and it later becomes an error or a
 * warning. The same struct summarises the lines' results. plan.h defines the terms. */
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
    uint64_t first[FINDING_KINDS]; /* the first position of each kind, or NO_POSITION */
    double last_value, largest_estimate;
    bool has_nonfinite_value;
} findings;

/* Returns the findings for no samples at all. */
findings cmill_findings_none(void);

/* Adds the findings of one part of the work to `all`. */
void cmill_findings_merge(findings *all, const findings *some);

/* Records a finding, unless one of its kind is already known at an earlier position. */
static inline void note_finding(findings *found, finding_kind kind, uint64_t position) {
    found->first[kind] = min_u64(found->first[kind], position);
}

typedef struct {
    char text[520];
} position_text;

/* Describes a position for a message, as in "sample [2, 3] (counting from 0)". Unless `name` is
 * empty, the description starts with it. */
position_text cmill_describe_array_position(const char *name, const uint64_t *shape,
                                            size_t dimensions, bool fortran_order,
                                            uint64_t position);

/* Describes a position in the terms of its source, such as an array index or a text line. */
typedef struct {
    position_text (*describe)(const void *state, finding_kind kind, uint64_t position);
    const void *state;
} position_namer;

/* Fails if the findings show an x that the rule cannot use. */
cmill_status cmill_findings_check(const findings *found, const integral_plan *plan,
                                  position_namer namer, cmill_error *error);

/* Issues a warning for each finding, and fills in `integral`, whose struct_size must already have
 * been validated. */
void cmill_findings_report(const findings *found, api_call *call, position_namer namer,
                           uint64_t lines, uint64_t count, cmill_integral *integral);

#endif
