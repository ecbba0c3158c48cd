/* Fills in a cmill_error. A function that fails sets the error with one of the FAIL macros and
 * returns the status, which its callers pass up with TRY. */
#ifndef CMILL_BASE_ERROR_H
#define CMILL_BASE_ERROR_H

#include "base/util.h"
#include "checkmill/core.h"

/* The text and its terminator may take this many bytes of cmill_error.message. The struct's size is
 * frozen, so the cause and the row are kept in the rest of that array. */
enum { MESSAGE_CAPACITY = 1008 };

/* Starts a new error, which has no cause yet. The old message may be one of the arguments. Control
 * characters and bytes that are not UTF-8 become \xNN, so outside text stays one harmless line.
 * Like all the functions here, it does nothing to an `error` that is NULL. */
void cmill_error_format(cmill_error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Changes the message of an error in the same way, and keeps its cause, row and system error. */
void cmill_error_reword(cmill_error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sets the cause of an error, in place of any that it had. Set the message first. */
void cmill_error_set_cause(cmill_error *error, cmill_cause cause);

/* Sets the cause to CMILL_CAUSE_BAD_ROW, and stores the row's number with it. */
void cmill_error_set_row(cmill_error *error, uint64_t row);

/* Puts "WHERE: " before the message if `status` is a failure, and returns `status`. */
cmill_status cmill_fail_in(cmill_error *error, cmill_status status, const char *where);

/* Each FAIL macro is an expression that starts a new error and has its status as its value, so that
 * a function can end with `return FAIL(...)`. */
#define FAIL(error, status, ...) (cmill_error_format(error, __VA_ARGS__), (cmill_status)(status))
#define FAIL_BECAUSE(error, status, cause, ...)                                                    \
    (cmill_error_format(error, __VA_ARGS__), cmill_error_set_cause(error, cause),                  \
     (cmill_status)(status))

/* These are the usual pairs of a status and a cause. */
#define FAIL_INPUT(error, ...)                                                                     \
    FAIL_BECAUSE(error, CMILL_ERROR_INPUT, CMILL_CAUSE_ARGUMENT, __VA_ARGS__)
#define FAIL_DAMAGED(error, ...)                                                                   \
    FAIL_BECAUSE(error, CMILL_ERROR_INPUT, CMILL_CAUSE_DAMAGED, __VA_ARGS__)
#define FAIL_LATER_FORMAT(error, ...)                                                              \
    FAIL_BECAUSE(error, CMILL_ERROR_INPUT, CMILL_CAUSE_LATER_FORMAT, __VA_ARGS__)
#define FAIL_EXISTS(error, ...)                                                                    \
    FAIL_BECAUSE(error, CMILL_ERROR_INPUT, CMILL_CAUSE_EXISTS, __VA_ARGS__)
#define FAIL_BUSY(error, ...) FAIL_BECAUSE(error, CMILL_ERROR_INPUT, CMILL_CAUSE_BUSY, __VA_ARGS__)
#define FAIL_CHANGED(error, ...)                                                                   \
    FAIL_BECAUSE(error, CMILL_ERROR_IO, CMILL_CAUSE_CHANGED, __VA_ARGS__)
#define FAIL_ROW(error, row, ...)                                                                  \
    (cmill_error_format(error, __VA_ARGS__), cmill_error_set_row(error, row),                      \
     (cmill_status)CMILL_ERROR_INPUT)
#define FAIL_MEMORY(error, what) FAIL(error, CMILL_ERROR_MEMORY, "out of memory for %s", what)

/* Fails because a CPU kernel and the reference code disagreed. */
#define FAIL_WRONG_ANSWER(error, what)                                                             \
    FAIL(error, CMILL_ERROR_DEVICE,                                                                \
         "cpu gave a wrong %s; check the machine's memory and cooling, or try "                    \
         "CHECKMILL_ISA=portable",                                                                 \
         what)

/* This advice ends the message of a call that cannot go on without a device. A miner does go on,
 * and removes the advice. */
#define DEVICE_ADVICE "; use another device, or auto"

/* These are the printf conversions for text that comes from outside. They cut it short, so that the
 * rest of the message still fits. */
#define PATH_FORMAT "%.400s"
#define QUOTED_FORMAT "'%.100s'"

/* Returns from the enclosing function, with the same status, if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const cmill_status tried = (call);                                                         \
        if (tried != CMILL_OK) return tried;                                                       \
    } while (0)

/* Returns from the enclosing function, with an error that names `pointer`, if it is NULL. */
#define REQUIRE_POINTER(pointer, error)                                                            \
    do {                                                                                           \
        if (!(pointer)) return FAIL_INPUT(error, "%s must not be NULL", #pointer);                 \
    } while (0)

#endif
