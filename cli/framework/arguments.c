/* The parser of the command line, and the parsers of each kind of value. */
#include "framework/arguments.h"

#include "base/ascii.h"
#include "format/codec.h"
#include "os/path.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEE_HELP "; see checkmill %s --help"

static const option *find_in(const option *options, const char *word, size_t length) {
    for (; options && options->name; options++)
        if (strlen(options->name) == length && strncmp(options->name, word, length) == 0)
            return options;
    return NULL;
}

/* Returns the name of the option that a word is an alias of, or NULL. */
static const char *resolve_alias(const command *cmd, const char *word, size_t length) {
    for (const option_aliases *each = cmd->aliases; each && each->name; each++) {
        for (const char *alias = each->aliases; *alias; alias += strspn(alias, " ")) {
            const size_t size = strcspn(alias, " ");
            if (size == length && strncmp(alias, word, length) == 0) return each->name;
            alias += size;
        }
    }
    return NULL;
}

const option *find_option(const command *cmd, const char *word, size_t length) {
    const char *name = resolve_alias(cmd, word, length);
    if (name) {
        word = name;
        length = strlen(name);
    }
    const option *known = find_in(cmd->options, word, length);
    if (!known) known = find_in(cmd->family_options, word, length);
    return known ? known : find_in(common_options, word, length);
}

/* Returns the index of an option in use->given, or use->given_count if it is not there. */
static size_t position_given(const invocation *use, const char *name) {
    size_t i = 0;
    while (i < use->given_count && strcmp(use->given[i].option->name, name) != 0) i++;
    return i;
}

const char *option_value(const invocation *use, const char *name) {
    const size_t i = position_given(use, name);
    return i < use->given_count ? use->given[i].value : NULL;
}

cmill_status note_option(invocation *use, given_option given) {
    const option *known = given.option;
    const size_t i =
        known->flags & OPTION_IN_ORDER ? use->given_count : position_given(use, known->name);
    if (i < use->given_count && known->flags & OPTION_ONCE)
        return FAIL_INPUT(use->error, "%s is given twice; give it once" SEE_HELP, known->name,
                          use->command->name);
    if (i == MAX_OPTIONS)
        return FAIL_INPUT(use->error, "there are more than %d options" SEE_HELP, MAX_OPTIONS,
                          use->command->name);
    use->given[i] = given;
    if (i == use->given_count) use->given_count++;
    return CMILL_OK;
}

/* Other miners have these options for what is part of a pool's URL here. */
static const char *hint_for(const command *cmd, const char *word, size_t length) {
    static const option ports[] = {{.name = "--port"}, {.name = "-n"}, {0}};
    static const option tls[] = {{.name = "--tls"}, {.name = "--ssl"}, {0}};
    if (!find_in(cmd->options, "--pool", strlen("--pool"))) return "";
    if (find_in(ports, word, length)) return "; write --pool HOST:PORT";
    if (find_in(tls, word, length))
        return "; write --pool ssl://HOST:PORT for TLS, or --pool HOST:PORT for none";
    return "";
}

/* A value that is joined to its option, as in -pVALUE, is not repeated, since it may be a password.
 */
static cmill_status fail_unknown(const invocation *use, const char *word, size_t length) {
    const command *cmd = use->command;
    const size_t name_length = min_u64(length, word[1] == '-' ? strcspn(word, " :") : 2);
    const option *joined = find_option(cmd, word, name_length);
    if (joined && joined->value_name)
        return FAIL_INPUT(use->error,
                          "unknown option '%.*s...'; give %.*s and its value as two words" SEE_HELP,
                          (int)name_length, word, (int)name_length, word, cmd->name);
    return FAIL_INPUT(use->error, "unknown option '%.*s'%s" SEE_HELP, (int)min_u64(length, 100),
                      word, hint_for(cmd, word, length), cmd->name);
}

/* Parses `--name value`, `--name=value` or a switch at *words, and moves *words past it. */
static cmill_status take_option(invocation *use, char *const **words) {
    const char *word = *(*words)++;
    if (strcmp(word, "-h") == 0) word = "--help";
    const size_t length = strcspn(word, "=");
    const option *known = find_option(use->command, word, length);
    if (!known) return fail_unknown(use, word, length);

    const char *value = word[length] ? word + length + 1 : NULL;
    if (!known->value_name) {
        if (value) return FAIL_INPUT(use->error, "%s takes no value; give it alone", known->name);
        value = "";
    } else if (!value) {
        if (!**words || strncmp(**words, "--", 2) == 0)
            return FAIL_INPUT(use->error, "%s has no value; write %s %s", known->name, known->name,
                              known->value_name);
        value = *(*words)++;
    }
    return note_option(use, (given_option){known, value, NULL});
}

cmill_status check_required(const invocation *use) {
    const command *cmd = use->command;
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        if (cmd->operands[i] && cmd->operands[i][0] != '[' && !use->operands[i])
            return FAIL_INPUT(use->error, "%s is missing" SEE_HELP, cmd->operands[i], cmd->name);
    for (const option *each = cmd->options; each && each->name; each++)
        if (each->flags & OPTION_REQUIRED && !option_value(use, each->name))
            return FAIL_INPUT(use->error, "%s is missing; add %s %s" SEE_HELP, each->name,
                              each->name, each->value_name, cmd->name);
    return CMILL_OK;
}

cmill_status split_arguments(invocation *use, char *const *words) {
    const command *cmd = use->command;
    bool only_operands = false;
    size_t operands = 0;
    while (*words) {
        if (!only_operands && strcmp(*words, "--") == 0) {
            only_operands = true;
            words++;
        } else if (!only_operands && (*words)[0] == '-' && (*words)[1]) {
            TRY(take_option(use, &words));
            if (option_value(use, "--help")) return CMILL_OK;
        } else if (operands < MAX_OPERANDS && cmd->operands[operands]) {
            use->operands[operands++] = *words++;
        } else {
            return FAIL_INPUT(use->error, "unexpected argument " QUOTED_FORMAT "%s" SEE_HELP,
                              *words, operands > 1 ? " (a pattern must be in quotes)" : "",
                              cmd->name);
        }
    }
    return CMILL_OK;
}

cmill_status check_not_standard_stream(const invocation *use, const char *name,
                                       bool prints_result) {
    const char *path = option_value(use, name);
    if (!path) return CMILL_OK;
    const bool is_output = prints_result && cmill_path_is_open_as(path, STANDARD_STREAM_OUTPUT);
    if (!is_output && !cmill_path_is_open_as(path, STANDARD_STREAM_ERROR)) return CMILL_OK;
    return FAIL_EXISTS(use->error,
                       "%s " PATH_FORMAT " is the file that standard %s goes to, and what is "
                       "printed there would be lost; write to another file",
                       name, path, is_output ? "output" : "error");
}

cmill_status read_output_path(const invocation *use, const char *name, const char **path) {
    *path = option_value(use, name);
    if (!*path || strcmp(*path, "-") != 0) return check_not_standard_stream(use, name, use->json);
    return FAIL_INPUT(use->error,
                      "%s cannot go to standard output; name a file (./- for one called -)", name);
}

static cmill_status fail_value(const invocation *use, const char *name, const char *wanted) {
    return FAIL_INPUT(use->error, "%s " QUOTED_FORMAT " is not valid; give %s", name,
                      option_value(use, name), wanted);
}

static bool parse_integer(const char *text, int default_base, u256 *number) {
    const char *digits = cmill_hex_skip_prefix(text);
    return cmill_digits_decode(number, digits, digits == text ? default_base : 16);
}

cmill_status read_integer(const invocation *use, const char *name, uint64_t min, uint64_t max,
                          uint64_t *value) {
    const char *text = option_value(use, name);
    if (!text) return CMILL_OK;
    u256 number;
    if (parse_integer(text, 10, &number) && u256_fits_64_bits(number) && number.limb[0] >= min &&
        number.limb[0] <= max) {
        *value = number.limb[0];
        return CMILL_OK;
    }
    char wanted[80];
    snprintf(wanted, sizeof wanted, "a whole number from %" PRIu64 " to %" PRIu64, min, max);
    return fail_value(use, name, wanted);
}

cmill_status read_wide_integer(const invocation *use, const char *name, uint8_t value[32]) {
    const char *text = option_value(use, name);
    if (!text) return CMILL_OK;
    u256 number;
    if (!parse_integer(text, 10, &number) || u256_is_zero(number))
        return fail_value(use, name,
                          "a whole number from 1 to 2^256 - 1, in decimal or in hex after 0x");
    u256_store_be(value, number);
    return CMILL_OK;
}

cmill_status read_hex_integer(const invocation *use, const char *name, uint64_t *value) {
    const char *text = option_value(use, name);
    if (!text) return CMILL_OK;
    u256 number;
    if (!parse_integer(text, 16, &number) || !u256_fits_64_bits(number))
        return fail_value(use, name, "up to 16 hex digits");
    *value = number.limb[0];
    return CMILL_OK;
}

cmill_status read_hex_32_bytes(const invocation *use, const char *name, uint8_t bytes[32]) {
    const char *text = option_value(use, name);
    if (!text || cmill_hex_decode(bytes, 32, text)) return CMILL_OK;
    const char *digits = cmill_hex_skip_prefix(text);
    const size_t span = strspn(digits, HEX_DIGITS);
    if (digits[span])
        return FAIL_INPUT(use->error,
                          "%s: character %zu is not a hex digit; give 32 bytes as 64 hex digits",
                          name, (size_t)(digits - text) + span + 1);
    return FAIL_INPUT(use->error, "%s has %zu hex digits; give 32 bytes as 64", name, span);
}

/* Returns the factor that a suffix such as "M", "MB" or "MiB" stands for, or 0 if it is not
 * valid. */
static double size_factor(const char *suffix) {
    static const char letters[] = "KkMmGgTt";
    const char *letter = *suffix ? strchr(letters, *suffix) : NULL;
    if (letter) suffix += ascii_equal_ignoring_case(suffix + 1, "iB") ? 2 : 1;
    if (*suffix && !ascii_equal_ignoring_case(suffix, "B")) return 0;
    return letter ? ldexp(1, 10 * ((int)(letter - letters) / 2 + 1)) : 1;
}

cmill_status read_size(const invocation *use, const char *name, uint64_t *bytes) {
    const char *text = option_value(use, name);
    if (!text) return CMILL_OK;
    char *suffix;
    const double number = strtod(text, &suffix), size = number * size_factor(suffix);
    if (!(size >= 1 && size < 0x1p64)) return fail_value(use, name, "a size such as 512M or 2G");
    *bytes = (uint64_t)size;
    return CMILL_OK;
}

cmill_status read_real(const invocation *use, const char *name, double *value) {
    const char *text = option_value(use, name);
    if (!text) return CMILL_OK;
    char *rest;
    *value = strtod(text, &rest);
    if (*rest || !isfinite(*value) || *value == 0)
        return fail_value(use, name, "a finite number that is not zero, such as 0.5");
    return CMILL_OK;
}

cmill_status read_seconds(const invocation *use, const char *name, double *seconds) {
    const char *text = option_value(use, name);
    if (!text) return CMILL_OK;
    char *rest;
    *seconds = strtod(text, &rest);
    if (*rest || !(*seconds > 0 && *seconds <= 1e9))
        return fail_value(use, name, "a number of seconds above 0, such as 30 or 0.5");
    return CMILL_OK;
}

cmill_status read_choice(const invocation *use, const char *name, const char *const *choices,
                         size_t *index) {
    const char *text = option_value(use, name);
    if (!text) return CMILL_OK;
    char wanted[200] = "";
    for (size_t i = 0; choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0) {
            *index = i;
            return CMILL_OK;
        }
        const char *separator = choices[i + 1] ? ", " : " or ";
        const size_t used = strlen(wanted);
        snprintf(wanted + used, sizeof wanted - used, "%s%s", i == 0 ? "" : separator, choices[i]);
    }
    return fail_value(use, name, wanted);
}
