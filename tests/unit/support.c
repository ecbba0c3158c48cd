/* Seeds, random data, contexts and assertions for the unit tests. */
#include "support.h"

#include <inttypes.h>

cmill_error last_error;

uint64_t test_seed(void) {
    const char *text = getenv("CHECKMILL_SEED");
    const uint64_t seed = text ? strtoull(text, NULL, 10) : 1;
    print_message("CHECKMILL_SEED=%" PRIu64 "\n", seed);
    return seed;
}

void random_bytes(void *bytes, size_t size, uint64_t *seed) {
    for (size_t i = 0; i < size; i++) ((uint8_t *)bytes)[i] = (uint8_t)next_random(seed);
}

void from_hex(uint8_t bytes[32], const char *hex) {
    assert_int_equal(strlen(hex), 64);
    for (size_t i = 0; i < 32; i++)
        bytes[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
}

void assert_hex(const uint8_t bytes[32], const char *hex) {
    uint8_t expected[32];
    from_hex(expected, hex);
    assert_memory_equal(bytes, expected, sizeof expected);
}

void *allocate(size_t size) {
    void *memory = NULL;
#ifdef _WIN32
    memory = malloc(size); /* An aligned block could not be given to `free`. */
    if (!memory) abort();
#else
    if (posix_memalign(&memory, CACHE_LINE, size) != 0) abort();
#endif
    return memset(memory, 0xa5, size);
}

cmill_context *make_context(uint64_t threads, uint64_t memory) {
    const cmill_options options = {
        .struct_size = sizeof options, .devices = "cpu", .threads = threads, .memory = memory};
    cmill_context *context;
    if (cmill_context_create(&options, &context, NULL) != CMILL_OK) abort();
    return context;
}

void check_status(cmill_status status, cmill_status expected, const char *words, const char *file,
                  int line) {
    if (status != expected || (words && !strstr(last_error.message, words))) {
        print_error("expected status %d (%s), got %d (%s)\n", expected, words ? words : "", status,
                    last_error.message);
        _fail(file, line);
    }
    last_error.message[0] = '\0';
}

bool cancel_once_started(const cmill_progress *progress, void *user) {
    (void)user;
    return progress->done == 0;
}
