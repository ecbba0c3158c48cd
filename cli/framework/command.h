/* Commands, their options, and one use of a command. */
#ifndef CMILL_CLI_FRAMEWORK_COMMAND_H
#define CMILL_CLI_FRAMEWORK_COMMAND_H

#include "base/error.h"
#include "checkmill.h"

enum {
    OPTION_REQUIRED = 1,
    OPTION_ONCE = 2, /* a second one would be more work, not a change of mind, so it is refused */
    OPTION_IN_ORDER = 4, /* every one is kept, since its place among the others has a meaning */
};

typedef struct {
    const char *name;
    const char *value_name; /* NULL for a switch */
    const char *help;
    unsigned flags;
} option;

enum { MAX_OPERANDS = 2, MAX_OPTIONS = 160 };

typedef struct invocation invocation;

typedef struct {
    const char *name; /* one word or two */
    const char *summary;
    const char *operands[MAX_OPERANDS]; /* optional ones are in brackets */
    const option *options;              /* ended by an empty one; may be NULL */
    const option *family_options;       /* more, shared with similar commands */
    bool ignores_device;
    cmill_status (*run)(invocation *use);
} command;

typedef struct {
    const option *option;
    const char *value;
    char *from_file; /* owns `value`; NULL if that is from the command line */
} given_option;

struct invocation {
    const command *command;
    const char *operands[MAX_OPERANDS];
    given_option given[MAX_OPTIONS];
    size_t given_count;

    bool json;
    cmill_options settings;
    cmill_context *context;
    cmill_run run; /* with the progress display attached */
    cmill_error *error;
    /* If several processes did the work: the ids of their devices, each followed by a comma. */
    char rank_devices[1024];
    /* If set, it sees each of the library's warnings first, and returns true for one that the
     * command will report in its own way. */
    bool (*hold_warning)(const char *message, void *state);
    void *hold_state;
    bool answer_is_no;
    bool lost_a_device; /* It was one of another context than `context`, such as a miner's. */
};

/* Every command takes these. */
extern const option common_options[];

#endif
