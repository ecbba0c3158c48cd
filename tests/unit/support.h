/* What the unit tests share. */
#ifndef CMILL_TESTS_SUPPORT_H
#define CMILL_TESTS_SUPPORT_H

#include "base/util.h"
#include "checkmill.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#ifdef _WIN32
#include "../windows/posix_calls.h"
#endif

/* Returns CHECKMILL_SEED, or else a fixed number. It prints the seed, so that a failure can be
 * replayed. */
uint64_t test_seed(void);

void random_bytes(void *bytes, size_t size, uint64_t *seed);

void from_hex(uint8_t bytes[32], const char *hex);
void assert_hex(const uint8_t bytes[32], const char *hex);

/* Returns a block that is filled with junk. It has exactly the size asked for, so that a sanitizer
 * sees an overrun. */
void *allocate(size_t size);

cmill_context *make_context(uint64_t threads, uint64_t memory);

/* The tests pass this to the library's calls, and the assertions below read it. */
extern cmill_error last_error;

void check_status(cmill_status status, cmill_status expected, const char *words, const char *file,
                  int line);

#define assert_ok(call) check_status(call, CMILL_OK, NULL, __FILE__, __LINE__)
#define assert_fails(call, expected, words) check_status(call, expected, words, __FILE__, __LINE__)
#define assert_refused(call, words) assert_fails(call, CMILL_ERROR_INPUT, words)

/* A progress callback that cancels once any work is done. */
bool cancel_once_started(const cmill_progress *progress, void *user);

#define TEST(name) static void name(__attribute__((unused)) void **state)

#endif
