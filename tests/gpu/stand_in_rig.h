/* Contexts on a stand-in that the test is linked with. */
#ifndef CMILL_TESTS_GPU_STAND_IN_RIG_H
#define CMILL_TESTS_GPU_STAND_IN_RIG_H

#include "../stand_in/rules.h"
#include "jobs.h"

/* One for each workload, each of a few launches if those are limited to 600. */
enum { SMALL_JOBS = 5 };
extern const test_job small_jobs[SMALL_JOBS];
#define SMALL_WEBCASH (&small_jobs[0])
#define SMALL_ASSIGNMENT (&small_jobs[SMALL_JOBS - 1])

/* The warnings of the context that was made last, each of which must come on this thread. */
extern int warning_count;
extern cmill_error last_warning;

/* Zeroes the stand-in's counts. */
cmill_context *open_stand_in(const char *devices, const char *tuning);

/* Asserts that no rule was broken and nothing is left. */
void close_stand_in(cmill_context *context);

/* For every N: the device either gives the right answer or is named in a failure. */
void assert_any_call_may_fail(const char *device, const test_job *job);

#endif
