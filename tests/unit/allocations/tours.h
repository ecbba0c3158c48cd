/* A tour is a function that makes a series of public calls, each through MUST. Between them, the
 * tours make every public call. */
#ifndef CMILL_TESTS_TOURS_H
#define CMILL_TESTS_TOURS_H

#include "../support.h"

typedef void tour(cmill_context *context);

tour tour_devices, tour_webcash, tour_ergo, tour_bittensor, tour_arrays, tour_sample_files,
    tour_quin, tour_assignment, tour_index_steps, tour_pruning, tour_index, tour_spills,
    tour_borrowing, tour_collection_changes, tour_collection_import, tour_collection_reads;

/* The files that the tours read, in the current folder. */
void write_inputs(void);

/* Asserts that a failure came of a refused allocation, has a message, and left no file behind.
 * Then ends the refusals. */
void accept_failure(cmill_status status, const char *call);

/* Notes how many files there are. */
void begin_call(void);

/* Returns whether a repeated call's failure may come from the earlier refusal. A card's own thread
 * may have met that refusal too, and report it only during the repeat. It fails once, and is then
 * opened afresh. */
bool may_be_late_news(cmill_status status);

/* A call that fails must succeed when it is repeated, with the same context and handles. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        begin_call();                                                                              \
        cmill_status outcome = (call);                                                             \
        if (outcome != CMILL_OK) {                                                                 \
            accept_failure(outcome, #call);                                                        \
            outcome = (call);                                                                      \
            assert_ok(may_be_late_news(outcome) ? (call) : outcome);                               \
        }                                                                                          \
    } while (0)

/* Adds a result to the tour's digest, which no refusal may change. */
void note(const void *bytes, size_t size);

/* The same for a file, which it removes. */
void note_file(const char *path);

#endif
