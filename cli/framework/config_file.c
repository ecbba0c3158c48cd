/* Parses the lines of a configuration file into options. */
#include "framework/config_file.h"

#include "base/ascii.h"
#include "base/text_copy.h"
#include "format/lines.h"
#include "framework/arguments.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE_LENGTH = 4096, MAX_LINES = 1000, MAX_NAME_LENGTH = 40 };

#define BLANKS " \t"
/* These are in UTF-8. They turn up in text that was copied from a web page. */
#define NO_BREAK_SPACE "\xc2\xa0"
#define LEFT_DOUBLE_QUOTE "\xe2\x80\x9c"
#define LEFT_SINGLE_QUOTE "\xe2\x80\x98"

typedef struct {
    invocation *use;
    size_t lines;
} config_reader;

static char *skip_blanks(char *text) {
    text += strspn(text, BLANKS);
    while (strncmp(text, NO_BREAK_SPACE, 2) == 0) text += 2 + strspn(text + 2, BLANKS);
    return text;
}

static bool starts_comment(const char *text) {
    return *text == '#' || *text == ';';
}

/* Reads an option's name at *text, and moves *text to its value. The name may have its dashes or
 * not, may be in either case, and may have _ for -. Returns NULL if the command has no such
 * option. */
static const option *take_name(const command *cmd, char **text) {
    char name[MAX_NAME_LENGTH] = "--";
    size_t length = strlen("--");
    char *at = *text + strspn(*text, "-");
    for (; (isalnum((unsigned char)*at) || *at == '-' || *at == '_') && length < sizeof name; at++)
        name[length++] = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    *text = skip_blanks(at);
    const bool has_sign = **text == '=' || **text == ':';
    if (*text == at && *at && !has_sign) return NULL;
    if (has_sign) *text = skip_blanks(*text + 1);
    return find_option(cmd, name, length);
}

/* Removes the quotes around the value at *text, or the comment after it, in place. */
static cmill_status take_value(char **text, cmill_error *error) {
    char *value = *text, *end = value;
    if (strncmp(value, LEFT_DOUBLE_QUOTE, 3) == 0 || strncmp(value, LEFT_SINGLE_QUOTE, 3) == 0)
        return FAIL_INPUT(error, "the value starts with a curly quote; use a straight one, \"");
    if (starts_comment(value))
        return FAIL_INPUT(error, "%c may start a comment or the value; remove it, or use quotes",
                          *value);
    if (*value == '"' || *value == '\'') {
        end = strchr(value + 1, *value);
        const char *rest = end ? skip_blanks(end + 1) : NULL;
        if (!rest || (*rest && !starts_comment(rest)))
            return FAIL_INPUT(error, "the value's quotes do not enclose all of it; if it holds "
                                     "one kind of quote, put it in the other");
        ++*text;
    } else {
        /* A comment starts only after a blank, so a value may contain # and ;. */
        while (*end && (skip_blanks(end) == end || !starts_comment(skip_blanks(end)))) end++;
    }
    *end = '\0';
    return CMILL_OK;
}

static bool is_one_of(const char *word, const char *const *words) {
    for (; *words; words++)
        if (ascii_equal_ignoring_case(word, *words)) return true;
    return false;
}

static bool is_on_command_line(const invocation *use, const option *known) {
    for (size_t i = 0; i < use->given_count; i++)
        if (use->given[i].option == known && !use->given[i].from_file) return true;
    return false;
}

/* Parses the line given->from_file into `given`. It leaves given->value NULL if the line sets
 * nothing, because it turns a switch off or the command line overrides it. */
static cmill_status parse_line(const invocation *use, given_option *given) {
    char *text = given->from_file;
    const option *known = take_name(use->command, &text);
    if (!known || strcmp(known->name, "--config") == 0 || strcmp(known->name, "--help") == 0)
        return FAIL_INPUT(use->error,
                          "the line does not start with an option of %s; write NAME = VALUE, with "
                          "a name that --help lists",
                          use->command->name);
    if (!known->value_name && starts_comment(text)) *text = '\0';
    TRY(take_value(&text, use->error));
    if (known->value_name && !*text && text[-1] != '"' && text[-1] != '\'')
        return FAIL_INPUT(use->error, "%s has no value; write %s = %s", known->name + 2,
                          known->name + 2, known->value_name);
    if (!known->value_name) {
        if (is_one_of(text, (const char *[]){"no", "false", "off", "0", NULL})) return CMILL_OK;
        if (!is_one_of(text, (const char *[]){"", "yes", "true", "on", "1", NULL}))
            return FAIL_INPUT(use->error, "%s is a switch; give it alone, or as yes or no",
                              known->name + 2);
    }
    given->option = known;
    if (!is_on_command_line(use, known)) given->value = text;
    return CMILL_OK;
}

/* Adds an option from the file. A repeat in the file is an error, unless the option is one whose
 * order matters. */
static cmill_status add_option(invocation *use, given_option given) {
    if (!(given.option->flags & OPTION_IN_ORDER) && option_value(use, given.option->name))
        return FAIL_INPUT(use->error, "%s is set twice; keep one", given.option->name + 2);
    return note_option(use, given);
}

static cmill_status take_line(void *state, const char *line, size_t size, cmill_error *error) {
    config_reader *reader = state;
    reader->lines++;
    if (size > MAX_LINE_LENGTH || reader->lines > MAX_LINES || memchr(line, '\0', size))
        return FAIL_INPUT(error,
                          "this is not text of at most %d lines of %d bytes; check that it is the "
                          "right file",
                          MAX_LINES, MAX_LINE_LENGTH);
    if (starts_comment(line)) return CMILL_OK;
    given_option given = {.from_file = copy_of_text(line, size)};
    if (!given.from_file) return FAIL_MEMORY(error, "an option");
    cmill_status status = parse_line(reader->use, &given);
    if (status == CMILL_OK && given.value) {
        status = add_option(reader->use, given);
        if (status == CMILL_OK) return CMILL_OK; /* The invocation keeps the line. */
    }
    free(given.from_file);
    return status;
}

cmill_status read_config_file(invocation *use) {
    const char *path = option_value(use, "--config");
    return path ? cmill_lines_read(path, take_line, &(config_reader){use, 0}, use->error)
                : CMILL_OK;
}

void forget_config_file(invocation *use) {
    for (size_t i = 0; i < use->given_count; i++) free(use->given[i].from_file);
}
