/* Tours that between them make every public call, each through MUST. */
#ifndef CMILL_TESTS_TOURS_H
#define CMILL_TESTS_TOURS_H

#include "../support.h"

typedef void tour(cmill_context *context);

tour tour_devices, tour_webcash, tour_ergo, tour_bittensor, tour_arrays, tour_sample_files,
    tour_quin, tour_assignment, tour_index_steps, tour_index, tour_spills;

/* The files that the tours read, in the current folder. */
void write_inputs(void);

/* Asserts that a failure came of a refused allocation, has a message, and left no file behind.
 * Then ends the refusals. */
void accept_failure(cmill_status status, const char *call);

/* Notes how many files there are. */
void begin_call(void);

/* A call that fails must succeed when it is repeated, with the same context and handles. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        begin_call();                                                                              \
        const cmill_status first_try = (call);                                                     \
        if (first_try != CMILL_OK) {                                                               \
            accept_failure(first_try, #call);                                                      \
            assert_ok(call);                                                                       \
        }                                                                                          \
    } while (0)

/* Adds a result to the tour's digest, which no refusal may change. */
void note(const void *bytes, size_t size);

/* The same for a file, which it removes. */
void note_file(const char *path);

#endif
