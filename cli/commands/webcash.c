/* The commands `webcash scan`, which finds the best nonce of each work unit, and `webcash verify`,
 * which checks one preimage. */
#include "commands/job_commands.h"
#include "format/lines.h"
#include "framework/arguments.h"
#include "framework/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DIFFICULTY_OPTION                                                                          \
    { "--difficulty", "D", "leading zero bits wanted, 0 to 256", OPTION_REQUIRED }

typedef struct {
    cmill_webcash_unit *units;
    size_t count, capacity;
} unit_list;

static cmill_status add_unit(void *state, const char *prefix, size_t size, cmill_error *error) {
    unit_list *list = state;
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        void *grown = realloc(list->units, list->capacity * sizeof *list->units);
        if (!grown) return FAIL_MEMORY(error, "the work units");
        list->units = grown;
    }
    return cmill_webcash_prepare(prefix, size, &list->units[list->count++], error);
}

static cmill_status read_units(const invocation *use, unit_list *list) {
    const char *prefix = option_value(use, "--prefix"), *path = option_value(use, "--prefix-file");
    if (!prefix == !path)
        return FAIL_INPUT(use->error, "give either --prefix BASE64 or --prefix-file FILE%s",
                          path ? ", not both" : "");
    if (prefix)
        return cmill_fail_in(use->error, add_unit(list, prefix, strlen(prefix), use->error),
                             "--prefix");
    return cmill_lines_read(path, add_unit, list, use->error);
}

static json_t *find_as_json(const void *finds, size_t index) {
    const cmill_webcash_find *find = (const cmill_webcash_find *)finds + index;
    if (!find->found) return json_null();
    return json_pack("{s:i, s:i, s:s, s:s%}", "nonce", (int)find->nonce, "zeros", (int)find->zeros,
                     "hash", format_hex_32_bytes(find->hash).text, "tail", find->tail,
                     sizeof find->tail);
}

static cmill_status print_finds(invocation *use, const cmill_webcash_find *finds, size_t count) {
    use->answer_is_no = true;
    for (size_t i = 0; i < count; i++)
        if (finds[i].found) use->answer_is_no = false;
    if (use->json)
        return print_json_with_list(use, with_run_stats(use, json_object()), "results", finds,
                                    count, find_as_json);
    for (const cmill_webcash_find *find = finds; find < finds + count; find++)
        if (find->found)
            print_text("nonce %" PRIu32 "  zeros %" PRIu32 "  hash %s  tail %.*s\n", find->nonce,
                       find->zeros, format_hex_32_bytes(find->hash).text, (int)sizeof find->tail,
                       find->tail);
        else
            print_text("nothing found\n");
    return CMILL_OK;
}

static cmill_status scan_units(invocation *use, cmill_webcash_job job, const unit_list *list) {
    if (list->count == 0)
        return FAIL_INPUT(use->error, PATH_FORMAT " has no prefixes; put one on each line",
                          option_value(use, "--prefix-file"));
    job.units = list->units;
    job.unit_count = list->count;
    cmill_webcash_find *finds = calloc(list->count, sizeof *finds);
    if (!finds) return FAIL_MEMORY(use->error, "the results");
    cmill_status status = cmill_webcash_scan(use->context, &job, finds, &use->run, use->error);
    if (status == CMILL_OK) status = print_finds(use, finds, list->count);
    free(finds);
    return status;
}

static cmill_status scan(invocation *use) {
    cmill_webcash_job job = {.struct_size = sizeof job};
    TRY(read_integer(use, "--difficulty", 0, 256, &job.difficulty));
    TRY(read_integer(use, "--start", 0, CMILL_WEBCASH_NONCES - 1, &job.start));
    TRY(read_integer(use, "--count", 1, CMILL_WEBCASH_NONCES - job.start, &job.count));
    unit_list list = {0};
    cmill_status status = read_units(use, &list);
    if (status == CMILL_OK) status = scan_units(use, job, &list);
    free(list.units);
    return status;
}

const command webcash_scan_command = {
    .name = "webcash scan",
    .summary = "Find the best nonce of each Webcash work unit",
    .options =
        (const option[]){
            {"--prefix", "BASE64", "one work unit; its length is a multiple of 64", OPTION_ONCE},
            {"--prefix-file", "FILE", "or many, one a line; - is standard input", OPTION_ONCE},
            DIFFICULTY_OPTION,
            {"--start", "N", "the first nonce (default: 0)", 0},
            {"--count", "N", "how many to try (default: the rest of the million)", 0},
            {0},
        },
    .run = scan,
};

static cmill_status verify(invocation *use) {
    uint64_t difficulty = 0;
    TRY(read_integer(use, "--difficulty", 0, 256, &difficulty));
    const char *preimage = option_value(use, "--preimage");
    uint8_t hash[32];
    uint32_t zeros;
    TRY(cmill_fail_in(use->error,
                      cmill_webcash_verify(preimage, strlen(preimage), hash, &zeros, use->error),
                      "--preimage"));
    const bool valid = zeros >= difficulty;
    use->answer_is_no = !valid;
    const short_text hex = format_hex_32_bytes(hash);
    if (use->json)
        return print_json(use, json_pack("{s:s, s:i, s:b}", "hash", hex.text, "zeros", (int)zeros,
                                         "valid", valid));
    print_text("hash %s  zeros %" PRIu32 "%s\n", hex.text, zeros, validity_text(&valid));
    return CMILL_OK;
}

const command webcash_verify_command = {
    .name = "webcash verify",
    .summary = "Check a Webcash preimage against a difficulty",
    .options =
        (const option[]){
            {"--preimage", "BASE64", "a prefix and its tail", OPTION_REQUIRED | OPTION_ONCE},
            DIFFICULTY_OPTION,
            {0},
        },
    .run = verify,
};
