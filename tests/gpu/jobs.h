/* Jobs that can run in any context, so that a device's results can be held against the CPU's. */
#ifndef CMILL_TESTS_GPU_JOBS_H
#define CMILL_TESTS_GPU_JOBS_H

#include "../unit/plaid_data.h"

/* The exit status of a suite whose runtime is missing: CTest's "skipped", unless that is not
 * allowed. */
static inline int skipped_status(void) {
    return getenv("CHECKMILL_REQUIRE_RUNTIMES") ? EXIT_FAILURE : 77;
}

/* So that auto finds the cards of one back end alone. */
void hide_runtimes_but(const char *backend);

typedef struct {
    void *bytes; /* to be equal */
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
    size_t units;          /* Webcash, of two prefix sizes; or these: */
    const cmill_webcash_unit *given_units;
    uint32_t rows;   /* of an Ergo table, or of centroids */
    cmill_rule rule; /* its samples are a column of what `make_row` makes */
    size_t width;    /* of vectors */
    element_maker *make_row, *make_centroid;
    const tight_problem *problem; /* in their place */
    bool skips_residuals;
    /* The vectors are float16. Those of an assignment are then random bits, in place of what
     * `make_row` makes. */
    bool has_half_rows;
    uint32_t nbits; /* for encoding */
};

job_runner webcash_job, ergo_scan_job, ergo_hits_job, ergo_rows_job, bittensor_job, integrate_job,
    assign_job;

/* These two scale the vectors to unit length. */
job_runner kmeans_job, encode_job;

/* `result` is zeroed but for any callback in its run. Failures are left in last_error. */
cmill_status run_job(cmill_context *context, const test_job *job, outcome *result);

/* Asserts that `result` is what the CPU gives, and frees its bytes. */
void assert_as_on_cpu(const test_job *job, outcome *result);

/* Runs a job, asserts that it is right, and returns the account. */
cmill_run assert_job_right(cmill_context *context, const test_job *job);

cmill_ergo_job ergo_job_of(const test_job *job);

#endif
