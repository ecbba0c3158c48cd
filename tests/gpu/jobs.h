/* Describes jobs that can run in any context, so that a device's results can be compared with the
 * CPU's. */
#ifndef CMILL_TESTS_GPU_JOBS_H
#define CMILL_TESTS_GPU_JOBS_H

#include "../unit/plaid_data.h"

/* Returns the exit status for a suite whose runtime is missing. That is CTest's code for a skipped
 * test, unless the environment requires every runtime. */
static inline int skipped_status(void) {
    return getenv("CHECKMILL_REQUIRE_RUNTIMES") ? EXIT_FAILURE : 77;
}

/* Hides the other runtimes, so that "auto" finds only the cards of one back end. */
void hide_runtimes_but(const char *backend);

typedef struct {
    void *bytes; /* the results that must be the same on every device */
    size_t size;
    cmill_integral integral;
    double tolerance;
    cmill_run run;
} outcome;

typedef struct test_job test_job;
typedef cmill_status job_runner(cmill_context *context, const test_job *job, outcome *result);

struct test_job {
    job_runner *run;
    uint64_t seed;
    uint64_t start, count; /* nonces, samples or vectors */
    uint64_t difficulty;   /* Webcash: zero bits; otherwise one try in this many wins */
    size_t units;          /* Webcash: how many work units, of two prefix sizes */
    const cmill_webcash_unit *given_units; /* used in place of random units, if not NULL */
    uint32_t rows;                         /* of an Ergo table, or of centroids */
    cmill_rule rule; /* for an integral, whose samples are a column of what `make_row` makes */
    size_t width;    /* of vectors */
    element_maker *make_row, *make_centroid;
    const tight_problem *problem; /* used in place of the two makers, if not NULL */
    uint32_t nbits;               /* for encoding */
    bool skips_residuals;
    /* The vectors are float16. Those of an assignment are then random bits, in place of what
     * `make_row` makes. */
    bool has_half_rows;
    /* Training is by the default recipe, and encoding gives fast codes from centroids of unit
     * length. Otherwise they are classic and exact. */
    bool prunes;
};

job_runner webcash_job, ergo_scan_job, ergo_hits_job, ergo_rows_job, bittensor_job, integrate_job,
    assign_job;

/* These two scale the vectors to unit length. */
job_runner kmeans_job, encode_job;

/* Runs a job. `result` must be zeroed, except for any callback in its run. A failure is described
 * in last_error. */
cmill_status run_job(cmill_context *context, const test_job *job, outcome *result);

/* Asserts that `result` is what the CPU gives, and frees its bytes. */
void assert_as_on_cpu(const test_job *job, outcome *result);

/* Runs a job, asserts that its results are the CPU's, and returns the statistics of the run. */
cmill_run assert_job_right(cmill_context *context, const test_job *job);

cmill_ergo_job ergo_job_of(const test_job *job);

#endif
