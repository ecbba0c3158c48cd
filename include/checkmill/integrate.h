/* Integrals of sampled data: arrays in memory, files, and samples pushed in pieces.
 *
 * An array is integrated along one axis. A "line" is the samples that lie along that axis at one
 * place of the other axes, and each line gives one value. Samples of every type are summed in
 * float64, to within 1e-14 x sum|terms| of the exact sum, and with the same bits however they are
 * stored or delivered. NaN and infinite samples carry through to the value.
 *
 * A GPU is used only if it is named, and only for plain integrals of evenly spaced float32 samples,
 * which it sums to within 1e-6 x sum|terms|.
 *
 * The context's `warn` is called for each oddity that a cmill_integral gives the position of, and
 * for rows of text that were taken not to be data.
 */
#ifndef CHECKMILL_INTEGRATE_H
#define CHECKMILL_INTEGRATE_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t cmill_rule;
enum {
    /* This is SciPy's simpson, and takes any count of samples. An even count ends with a parabola
     * through the last three samples, two samples make a trapezoid, and one gives 0. x must rise or
     * fall throughout. */
    CMILL_RULE_SIMPSON = 0,
    CMILL_RULE_SIMPSON13 = 1, /* the same, but needs an odd count, at least 3 */
    CMILL_RULE_SIMPSON38 = 2, /* needs a count of 3k + 1, at least 4, evenly spaced */
    CMILL_RULE_TRAPEZOID = 3, /* takes any count, and x in any order; one sample gives 0 */
    CMILL_RULE_ROMBERG = 4,   /* needs a count of 2^k + 1, evenly spaced */
    /* Each interval takes its first sample, or its last. The first suits a log that is written
     * whenever the value changes. Both take any count, and x in any order. */
    CMILL_RULE_LEFT = 5,
    CMILL_RULE_RIGHT = 6
};

/* What to do about a missing sample, which is a NaN, or a cell of text that is empty or says n/a.
 * An interval at either end that has a sample on only one side is always left out. */
typedef int32_t cmill_missing;
enum {
    CMILL_MISSING_NONE = 0,   /* a NaN carries through to the value, and such a cell is an error */
    CMILL_MISSING_BRIDGE = 1, /* its two neighbours are joined */
    CMILL_MISSING_OMIT = 2    /* the two intervals that touch it are left out */
};

typedef int32_t cmill_baseline;
enum {
    CMILL_BASELINE_NONE = 0,
    /* The straight line between the two ends of what is integrated is subtracted. */
    CMILL_BASELINE_LINEAR = 1
};

/* With this flag in a job, there is a warning if a step of the first line's x dwarfs the others and
 * is integrated across. A file gets that warning even without it. */
#define CMILL_INTEGRAL_WARN_OF_GAP 2

/* How to integrate. */
typedef struct cmill_integral_job {
    size_t struct_size;
    cmill_rule rule;
    int32_t axis; /* 0 is the first, and -1 the last */
    double dx;    /* the step: finite and not zero, with no default; or 0 if x is given */

    /* These need the rule SIMPSON, TRAPEZOID, LEFT or RIGHT. Where intervals are left out, the
     * rule is applied to each stretch between them. With an even step, the first x is 0. */
    cmill_missing missing;
    cmill_baseline baseline;
    double max_gap; /* intervals longer than this are left out; 0 for none */
    /* These are the limits in x, and either may be NULL. They must lie within the data and be in
     * its order. An end between two samples is interpolated by the rule's own curve. With limits or
     * a baseline, x must not turn back. */
    const double *from_x, *to_x;

    uint64_t flags; /* CMILL_INTEGRAL_WARN_OF_GAP or 0, with any rule */
} cmill_integral_job;

/* The outcome of an integration. */
typedef struct cmill_integral {
    size_t struct_size;
    double value; /* NaN if there is more than one line */
    /* An estimate of the error, from the same rule at twice the step; with several lines it is the
     * largest. It is NaN unless the step is even, the CPU did the work, and the count of samples
     * suits the rule at both steps. */
    double error_estimate;
    uint64_t samples; /* in each line */

    /* Each of these is the position of a sample among all the samples, or -1 if there is no such
     * sample. Positions are in C order for an array, and in the order of storage for a file. */
    int64_t first_nonfinite;
    int64_t first_negative_weight; /* under Simpson's rule, where x is very uneven */
    int64_t first_unordered;       /* where x repeats or turns back, if the rule allows that */

    double omitted; /* the length of x that was left out; with several lines it is the largest */

    /* Only cmill_integrate_file sets these. They are the first line's first and last x, or the
     * limits. If x holds times, they count from its first, and `time_unit` is the seconds in their
     * unit. Otherwise that is 0. */
    double first_x, last_x, time_unit;
} cmill_integral;

/* ---- Arrays in memory ---- */

#define CMILL_MAX_DIMENSIONS 64

/* An array in memory. Its elements are in the host's byte order, and may have any alignment. */
typedef struct cmill_array {
    size_t struct_size;
    const void *data; /* the element whose indices are all 0 */
    cmill_type type;
    uint32_t dimensions;
    const uint64_t *shape;
    const int64_t *strides; /* in bytes, of any sign or 0; NULL for adjacent ones in C order */
} cmill_array;

/* The arrays that results are written to, as adjacent elements in C order. Any may be NULL, and
 * none may overlap an input. */
typedef struct cmill_integral_buffers {
    size_t struct_size;
    double *values;          /* shaped like y without the axis */
    double *error_estimates; /* likewise */
    /* The running integrals are shaped like y. Each line of them starts at 0 and ends at its value.
     * The rules SIMPSON, TRAPEZOID, LEFT and RIGHT give them. At a missing sample they repeat the
     * one before. */
    double *running;
    double *omitted; /* shaped like `values`: the length of x that was left out */
} cmill_integral_buffers;

/* Integrates each line of `y` along the job's axis.
 * `x` is NULL for an even step. Otherwise it is finite, and either 1-D or shaped like `y`; the
 * steps between integers are taken exactly. `buffers` may be NULL. */
CMILL_API cmill_status cmill_integrate(cmill_context *context, const cmill_integral_job *job,
                                       const cmill_array *y, const cmill_array *x,
                                       const cmill_integral_buffers *buffers,
                                       cmill_integral *integral, cmill_run *run,
                                       cmill_error *error);

#define CMILL_MAX_SHORT_LINE 65536

/* A few adjacent samples, for cmill_integrate_short. */
typedef struct cmill_short_job {
    size_t struct_size;
    /* This is the samples in a line. All lines together have at most CMILL_MAX_SHORT_LINE. */
    uint64_t count;
    double dx; /* as in cmill_integral_job */
    cmill_rule rule;
    cmill_type y_type, x_type;
    uint32_t reserved;

    /* These are 0 for one line. For several, y is outer x count x inner samples in C order. */
    uint64_t outer, inner;
    uint64_t x_count; /* `count` if all lines share one x, or 0 if x is shaped like y */
    double *values;   /* gets outer x inner integrals; may be NULL */
} cmill_short_job;

/* Returns the integral of the last line, with the bits that cmill_integrate gives on the CPU, and
 * at a fraction of the fixed cost. `x` and `running` may be NULL. It returns NaN wherever
 * cmill_integrate would fail or warn, so call that to learn the reason. */
CMILL_API double cmill_integrate_short(cmill_context *context, const cmill_short_job *job,
                                       const void *y, const void *x, double *running);

/* ---- Samples pushed in pieces ---- */

/* One thread at a time may use an integrator. After any failure it can only be destroyed. */
typedef struct cmill_integrator cmill_integrator;

/* Starts `lines` integrals side by side, at most 128 for CMILL_RULE_ROMBERG. The job's axis must be
 * 0. `running` says whether running integrals are wanted. They are given only for the rules SIMPSON
 * and TRAPEZOID, and only if the job has no gaps, limits or baseline. */
CMILL_API cmill_status cmill_integrator_create(cmill_context *context,
                                               const cmill_integral_job *job, uint64_t lines,
                                               bool running, cmill_integrator **integrator,
                                               cmill_error *error);

/* Adds samples to the integrals.
 *
 * `y` has any number of rows, each with a sample for every line; for one line it may be 1-D. `x` is
 * given if the job's dx is 0, with the same type each time.
 *
 * If running integrals are wanted, `running` gets the next *running_rows rows of them, and needs
 * room for one more than `y` has: Simpson's rule holds a row back until it has seen the next.
 * Otherwise both may be NULL. */
CMILL_API cmill_status cmill_integrator_push(cmill_integrator *integrator, const cmill_array *y,
                                             const cmill_array *x, double *running,
                                             uint64_t *running_rows, cmill_error *error);

/* Gives the integrals of what has been pushed so far. More may be pushed afterwards. `buffers` may
 * be NULL, and its `running` must be: a row that is still held back equals the values. */
CMILL_API cmill_status cmill_integrator_result(cmill_integrator *integrator,
                                               const cmill_integral_buffers *buffers,
                                               cmill_integral *integral, cmill_error *error);

/* Frees an integrator, which may be NULL. */
CMILL_API void cmill_integrator_destroy(cmill_integrator *integrator);

/* ---- Files ---- */

#define CMILL_MAX_Y_COLUMNS 128

/* With this flag, a value from Simpson's rule that is far out is an error and not a warning. It is
 * far out if some sample gets a negative weight, and the trapezoid rule's value differs from it by
 * over half the integral of |y|. */
#define CMILL_INTEGRAL_CAUTIOUS 1

/* The files to read and write, and how to read them.
 *
 * A file is raw little-endian samples if its type is given or is its extension (f32, i16 and so
 * on). Otherwise it is NPY, WAV or delimited text, by its content. It may be compressed with gzip
 * or be a pipe, and "-" is standard input. The manual says how text is read. */
typedef struct cmill_integral_files {
    size_t struct_size;
    const char *y;
    const char *x; /* 1-D or shaped like y; may be NULL */

    /* These choose columns of text or of a 2-D array, each by its name in the header or by its
     * number from 1. Several columns of y make an array with a line for each. The one name "all"
     * stands for every column of numbers but x, unless a column has that name. */
    const char *const *y_columns;
    size_t y_column_count;
    const char *x_column; /* may be NULL */

    /* These are NPY files of float64 to write, in the same order of storage as y. Either may be
     * NULL. They appear whole, and only if the call succeeds. */
    const char *values, *running;

    /* These apply if y is raw samples. */
    uint64_t offset; /* bytes before the first sample */
    uint64_t size;   /* bytes of samples; default: to the end */
    cmill_type type;

    /* These apply to text, except for `map`. Each that is 0 or NULL is found from the file's first
     * MiB. The line numbers are those of y's file. */
    char delimiter; /* ' ' for any run of spaces and tabs */
    char decimal;   /* '.' or ',' */
    /* Map files instead of reading them. That is faster, but the process gets SIGBUS if one is cut
     * short or its disk fails meanwhile. */
    bool map;
    uint8_t reserved;
    const char *comment;            /* what begins a comment; "" for nothing */
    uint64_t first_line, last_line; /* of the data, counting from 1 */
    /* The encoding of text, by any name that iconv knows. Bytes that it does not allow are an
     * error. If it is NULL, text may be UTF-8, UTF-16 or Windows-1252. */
    const char *encoding;

    /* These apply if x is text that holds times. */
    const char *date_column; /* the dates, if `x_column` has only the times of day */
    const char *time_format; /* as for strptime; NULL for the spellings that read only one way */
    double time_unit;        /* the seconds in the unit that times become, at least 1; default: 1 */
    /* These are limits in place of the job's. Each is a number, or a time like those of x. */
    const char *from_text, *to_text;

    /* These are a CSV file of x and the running integrals, and an SVG picture of what was
     * integrated. They need at most CMILL_MAX_Y_COLUMNS lines, stored side by side as columns are.
     * Either may be NULL, and they appear as `values` does. */
    const char *running_csv, *plot;
    uint64_t flags;
} cmill_integral_files;

/* The results for every line. The arrays are in C order, and lie in the same allocation as the
 * struct, so one call of cmill_free releases it all. */
typedef struct cmill_integral_results {
    size_t struct_size;
    uint64_t dimensions; /* those of y, less the axis */
    const uint64_t *shape;
    const double *values;
    const double *error_estimates;
    const double *omitted; /* NULL unless the job has `missing` or `max_gap` */
    /* If the lines are columns, these are their names in UTF-8. A column without a name has its
     * number. Otherwise this is NULL. */
    const char *const *columns;
} cmill_integral_results;

/* Integrates a file of any size in one pass, in under 64 MiB of memory and 128 bytes more for each
 * line that is under way, or 512 if the job has more than a rule and a step. If there is no x, a
 * dx of 0 means the file's own step, which is 1 unless it is a WAV. `results` may be NULL.
 * Otherwise *results gets the results for every line, which the caller releases with cmill_free, or
 * gets NULL after a failure. */
CMILL_API cmill_status cmill_integrate_file(cmill_context *context, const cmill_integral_job *job,
                                            const cmill_integral_files *files,
                                            cmill_integral_results **results,
                                            cmill_integral *integral, cmill_run *run,
                                            cmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
