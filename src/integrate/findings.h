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
    /* Only summing by intervals finds these. The last two are placed at a line's last sample. */
    TURNING_X,
    BAD_LIMIT,
    NOTHING_LEFT,
    FINDING_KINDS,
} finding_kind;

typedef struct {
    double limit; /* one that lies outside the data, or NaN if the two are in the wrong order */
    double first_x, last_x;
} limit_fault;

/* The values of a line by two rules, and their difference as a share of the integral of |y|. */
typedef struct {
    double simpson, trapezoid, difference;
} rule_comparison;

typedef struct {
    uint64_t first[FINDING_KINDS]; /* the first position of each kind, or NO_POSITION */
    double last_value, largest_estimate, most_omitted;
    bool has_nonfinite_value;
    limit_fault bad_limit;
    rule_comparison
        comparison; /* of the line where the rules differ most; a difference of -1 if none */
} findings;

/* Returns the findings for no samples at all. */
findings cmill_findings_none(void);

/* Adds the findings of one part of the work to `all`. */
void cmill_findings_merge(findings *all, const findings *some);

/* Records a finding, unless one of its kind is already known at an earlier position. */
static inline void note_finding(findings *found, finding_kind kind, uint64_t position) {
    found->first[kind] = min_u64(found->first[kind], position);
}

/* Records a line's two values, unless those of another line differ more. `magnitude` is the
 * integral of |y|. */
static inline void note_comparison(findings *found, double simpson, double trapezoid,
                                   double magnitude) {
    const double difference = simpson == trapezoid ? 0 : fabs(simpson - trapezoid) / magnitude;
    if (difference > found->comparison.difference)
        found->comparison = (rule_comparison){simpson, trapezoid, difference};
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

/* Fails if the findings show an x or a limit that the job cannot use. */
cmill_status cmill_findings_check(const findings *found, const integral_plan *plan,
                                  position_namer namer, cmill_error *error);

/* Fails if Simpson's value is far out, as CMILL_INTEGRAL_CAUTIOUS describes. */
cmill_status cmill_findings_check_value(const findings *found, position_namer namer,
                                        cmill_error *error);

/* Issues a warning for each finding, and returns the outcome for the caller. */
cmill_integral cmill_findings_report(const findings *found, api_call *call, position_namer namer,
                                     uint64_t lines, uint64_t count);

#endif
