/* Opens contexts on the faulty OpenCL driver, which has two cards. The first can be made to
 * misbehave. */
#ifndef CMILL_TESTS_GPU_RIG_H
#define CMILL_TESTS_GPU_RIG_H

#include "faulty/plan.h"
#include "jobs.h"

/* These are the two cards' device numbers in a context. */
enum { FAULTY = 1, SOUND = 2 };

extern faulty_plan *plan;

/* These record the warnings of the context that was opened last. */
extern int warning_count;
extern cmill_error last_warning;

/* Loads the driver that the command line names. Returns false if it or PoCL is missing. */
bool set_up_rig(int argc, char **argv);

/* Opens a context with two threads. With "start_ms=0" in `tuning`, "auto" uses the cards for a job
 * of any size. */
cmill_context *open_rig(const char *devices, const char *tuning, int32_t check);

/* Opens a context that selects "auto", with the faulty card as its only GPU. */
cmill_context *open_rig_on_one_card(const char *tuning, int32_t check);

/* Makes the driver honest, destroys the context, and asserts that it holds nothing of the driver's.
 */
void close_rig(cmill_context *context);

/* Sets the first card's fault, and resets the plan's counters. The fault lets `spared` chances pass
 * before it first strikes. */
void arm(fault_kind fault, long spared, fault_extent extent);

#endif
