/* The types that describe a command and its options, and the state of one run of a command. */
#ifndef CMILL_CLI_FRAMEWORK_COMMAND_H
#define CMILL_CLI_FRAMEWORK_COMMAND_H

#include "base/error.h"
#include "checkmill.h"

/* These are the flags of an option. With neither of the last two, an option may be repeated, and
 * its last value counts. */
enum {
    OPTION_REQUIRED = 1,
    /* A repeat is refused, since the user would mean it as more work and not as a correction. */
    OPTION_ONCE = 2,
    /* Every occurrence is kept, since its place among the other options has a meaning. */
    OPTION_IN_ORDER = 4,
};

/* One row of a table of options. The rows are written with their fields in this order, as the help
 * shows them. */
typedef struct {
    const char *name;
    const char *value_name; /* what the help calls the value; NULL for a switch */
    const char *help;
    unsigned flags;
} option;

/* Other names for an option, which let a command line that was written for another program work. */
typedef struct {
    const char *name;
    const char *aliases; /* separated by spaces */
} option_aliases;

enum { MAX_OPERANDS = 2, MAX_OPTIONS = 160 };

typedef struct invocation invocation;

typedef struct {
    const char *name; /* one word or two */
    const char *summary;
    const char *operands[MAX_OPERANDS]; /* optional ones are in brackets */
    const option *options;              /* ends with an empty entry; may be NULL */
    const option *family_options;       /* more options, which similar commands share */
    const option_aliases *aliases;      /* ends with an empty entry; may be NULL */
    bool takes_card_numbers;            /* whether --device may be a list such as 0,1 */
    bool ignores_device;                /* whether --device has no effect */
    bool may_restart;                   /* whether it may call restart_process */
    cmill_status (*run)(invocation *use);
} command;

/* An option that the user gave, on the command line or in a configuration file. */
typedef struct {
    const option *option;
    const char *value;
    char *from_file; /* the file's line, which holds `value`; NULL if it is from the command line */
} given_option;

/* One run of a command: what the user gave, what the framework has set up from that, and what the
 * command reports back. */
struct invocation {
    const command *command;
    const char *operands[MAX_OPERANDS];
    given_option given[MAX_OPTIONS];
    size_t given_count;

    bool json;
    cmill_options settings; /* what `context` was created with */
    char card_ids[1024];    /* the ids that a list of card numbers stands for */
    cmill_context *context;
    cmill_run run; /* to pass to the library; it shows progress and collects statistics */
    cmill_error *error;
    /* If several MPI ranks did the work, this has the ids of their devices, each followed by a
     * comma. Otherwise it is empty. */
    char rank_devices[1024];
    /* If this is set, it sees each of the library's warnings first. It returns true for a warning
     * that the command will report in its own way. */
    bool (*hold_warning)(const char *message, void *state);
    void *hold_state;
    /* A command sets this to exit with EXIT_NO, such as when a scan finds nothing. */
    bool answer_is_no;
    /* A command sets this if a device failed in a context other than `context`, such as a
     * miner's. */
    bool lost_a_device;
};

/* Every command takes these options. The list ends with an empty entry. */
extern const option common_options[];

#endif
