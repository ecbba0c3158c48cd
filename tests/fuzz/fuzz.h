/* What the libFuzzer targets share. Each checks a property besides not crashing. */
#ifndef CMILL_TESTS_FUZZ_H
#define CMILL_TESTS_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void expect(bool holds) {
    if (!holds) abort();
}

/* Returns a copy of the data up to its first zero byte, for the caller to free. */
static inline char *as_text(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    expect(text);
    return text;
}

#endif
