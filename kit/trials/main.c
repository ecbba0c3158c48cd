/* Chooses a trial by the command line, and holds what the trials share. */
#include "trials.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cmill_error last_error;

void require(bool holds, const char *complaint) {
    if (holds) return;
    fprintf(stderr, "%s\n", complaint);
    exit(EXIT_FAILURE);
}

void *allocate(size_t size) {
    void *memory = calloc(size, 1);
    require(memory != NULL, "out of memory");
    return memory;
}

static void print_warning(const char *message, void *unused) {
    (void)unused;
    fprintf(stderr, "warning: %s\n", message);
}

cmill_context *open_context(const char *device) {
    const cmill_options options = {
        .struct_size = sizeof options, .devices = device, .warn = print_warning};
    cmill_context *context;
    require_ok(cmill_context_create(&options, &context, &last_error));
    return context;
}

void print_figure(double value, const char *unit, const char *format, ...) {
    char what[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    printf("{\"what\": \"%s\", \"value\": %.6g, \"unit\": \"%s\"}\n", what, value, unit);
    fflush(stdout);
}

static uint64_t read_count(const char *text) {
    char *end;
    const uint64_t count = strtoull(text, &end, 10);
    require(count > 0 && count <= UINT32_MAX && !*end, "give counts from 1 to 4294967295");
    return count;
}

static void write_tokens(uint64_t rows, uint64_t seed) {
    const cmill_matrix tokens = make_tokens(rows, CMILL_F16, seed);
    require(fwrite(tokens.data, TOKEN_WIDTH * sizeof(uint16_t), rows, stdout) == rows,
            "the tokens could not be written");
    free((void *)tokens.data);
}

int main(int argc, char **argv) {
    if (argc == 5 && strcmp(argv[1], "soak") == 0)
        soak(argv[2], read_count(argv[3]), read_count(argv[4]));
    else if (argc == 5 && strcmp(argv[1], "assign") == 0)
        time_assignment(argv[2], read_count(argv[3]), read_count(argv[4]));
    else if (argc == 6 && strcmp(argv[1], "index") == 0)
        time_index(argv[2], read_count(argv[3]), argv[4], argv[5]);
    else if (argc == 4 && strcmp(argv[1], "tokens") == 0)
        write_tokens(read_count(argv[2]), read_count(argv[3]));
    else
        require(false, "Usage: trials soak DEVICE SECONDS NONCES | assign DEVICE ROWS CENTROIDS |\n"
                       "              index DEVICE TOKENS RECIPE FOLDER | tokens ROWS SEED");
    return EXIT_SUCCESS;
}
