/* Opens contexts on the stand-in runtime that a test is linked with, and has some small jobs for
 * them. */
#ifndef CMILL_TESTS_GPU_STAND_IN_RIG_H
#define CMILL_TESTS_GPU_STAND_IN_RIG_H

#include "../stand_in/rules.h"
#include "jobs.h"

/* There is one job for each workload. With the tuning launch=600, each takes a few launches. */
enum { SMALL_JOBS = 5 };
extern const test_job small_jobs[SMALL_JOBS];
#define SMALL_WEBCASH (&small_jobs[0])
#define SMALL_ASSIGNMENT (&small_jobs[SMALL_JOBS - 1])

/* These record the warnings of the context that was opened last. Each warning must come on the
 * thread that opened it. */
extern int warning_count;
extern cmill_error last_warning;

/* Resets the stand-in's counters, and opens a context. */
cmill_context *open_stand_in(const char *devices, const char *tuning);

/* Destroys a context, and asserts that no rule was broken and that no object of the runtime's is
 * left. */
void close_stand_in(cmill_context *context);

/* Makes each call to the runtime fail in turn. Asserts each time that the job either gives the
 * right answer, or fails with a message that names the device. */
void assert_any_call_may_fail(const char *device, const test_job *job);

#endif
