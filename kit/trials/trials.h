/* The GPU kit's longer jobs. Each one prints its figures as lines of JSON, and ends the program
 * with status 1 if a call fails or the device's answer is not the CPU's. */
#ifndef CMILL_KIT_TRIALS_H
#define CMILL_KIT_TRIALS_H

#include "base/util.h"
#include "checkmill.h"

enum { TOKEN_WIDTH = 128 };

/* Scans for Webcash in long runs, with pauses, with cancellations and between other jobs. */
void soak(const char *device, uint64_t seconds, uint64_t nonces);

/* Measures assignment from float32 and from float16, and compares some codes with the CPU's. */
void time_assignment(const char *device, uint64_t rows, uint64_t centroid_count);

/* Builds an index in `folder`, and measures each stage. The recipe is "default", "fast-codes" or
 * "classic". */
void time_index(const char *device, uint64_t tokens, const char *recipe_name, const char *folder);

/* Returns unit vectors of TOKEN_WIDTH elements. Like an encoder's tokens, they cluster around words
 * of very unequal frequency. The type is CMILL_F16 or CMILL_F32, and both give the same values for
 * a seed. The caller frees the data. */
cmill_matrix make_tokens(uint64_t rows, cmill_type type, uint64_t seed);

/* The message of the last call that failed. */
extern cmill_error last_error;

/* These three end the program if they fail. */
void require(bool holds, const char *complaint);
void *allocate(size_t size);
cmill_context *open_context(const char *device);

static inline void require_ok(cmill_status status) {
    require(status == CMILL_OK, last_error.message);
}

PRINTF_LIKE(3, 4) void print_figure(double value, const char *unit, const char *format, ...);

#endif
