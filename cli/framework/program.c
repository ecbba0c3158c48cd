/* Finds the command, sets up what all commands share, and turns the outcome into an exit status. */
#include "framework/program.h"

#include "framework/arguments.h"
#include "framework/card_numbers.h"
#include "framework/config_file.h"
#include "framework/failure.h"
#include "framework/help.h"
#include "framework/output.h"
#include "framework/progress.h"
#include "os/process.h"
#include "os/signals.h"
#include "os/terminal.h"

#include <stdio.h>
#include <string.h>

static bool asks_for_help(const char *word) {
    return word && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0);
}

/* Sets use->command to the command that *words start with, and moves *words past its name. If the
 * words ask for the overview or the version, it prints that and leaves use->command NULL. */
static cmill_status find_command(const command *const *commands, invocation *use,
                                 char *const **words) {
    const char *first = (*words)[0];
    if (!first) return FAIL_INPUT(use->error, "no command was given; see checkmill --help");
    const char *second = (*words)[1];
    /* This collects the second words of the commands that start with `first`, for the messages. */
    char actions[400] = "";
    for (const command *const *each = commands; *each; each++) {
        const char *name = (*each)->name;
        const size_t length = strcspn(name, " ");
        if (strlen(first) != length || strncmp(first, name, length) != 0) continue;
        const char *action = name[length] ? name + length + 1 : NULL;
        if (!action || (second && strcmp(second, action) == 0)) {
            use->command = *each;
            *words += action ? 2 : 1;
            return CMILL_OK;
        }
        const size_t used = strlen(actions);
        /* The commands of a family are next to each other. */
        const bool is_last = !each[1] || strncmp(each[1]->name, name, length + 1) != 0;
        const char *separator = is_last ? " or " : ", ";
        snprintf(actions + used, sizeof actions - used, "%s%s", used ? separator : "", action);
    }
    if (*actions && asks_for_help(second))
        print_overview(commands, first);
    else if (asks_for_help(first) || strcmp(first, "help") == 0)
        print_overview(commands, "");
    else if (strcmp(first, "--version") == 0)
        printf("checkmill %s\n", cmill_version());
    else if (*actions && second)
        return FAIL_INPUT(use->error, "%s has no command " QUOTED_FORMAT "; give %s", first, second,
                          actions);
    else if (*actions)
        return FAIL_INPUT(use->error, "%s needs a command; give %s", first, actions);
    else
        return FAIL_INPUT(use->error, "unknown command " QUOTED_FORMAT "%s; see checkmill --help",
                          first, first[0] == '-' ? " (options go after the command)" : "");
    return CMILL_OK;
}

static void pass_warning_on(const char *message, void *state) {
    const invocation *use = state;
    if (!use->hold_warning || !use->hold_warning(message, use->hold_state)) print_warning(message);
}

static cmill_status apply_common_options(const program *self, invocation *use) {
    cmill_options *settings = &use->settings;
    settings->struct_size = sizeof *settings;
    settings->devices = use->command->ignores_device ? "auto" : option_value(use, "--device");
    if (use->command->takes_card_numbers) TRY(resolve_card_numbers(use));
    TRY(read_integer(use, "--threads", 1, CMILL_MAX_THREADS, &settings->threads));
    TRY(read_size(use, "--memory", &settings->memory));
    size_t check = 0;
    TRY(read_choice(use, "--check", (const char *[]){"sample", "all", NULL}, &check));
    settings->check = check ? CMILL_CHECKED_ALL : CMILL_CHECKED_SAMPLE;
    settings->warn = pass_warning_on;
    settings->warn_user = use;
    use->json = option_value(use, "--json") != NULL;
    use->run.struct_size = sizeof use->run;
    attach_progress(&use->run, option_value(use, "--quiet") != NULL);
    if (self->make_context) return self->make_context(use);
    return cmill_context_create(settings, &use->context, use->error);
}

static cmill_status run_command_line(const program *self, invocation *use, char *const *words) {
    TRY(find_command(self->commands, use, &words));
    if (use->command) {
        TRY(split_arguments(use, words));
        if (option_value(use, "--help")) {
            print_command_help(use->command);
        } else {
            if (use->command->may_restart) prepare_for_restart();
            TRY(read_config_file(use));
            if (option_value(use, "--json-errors")) report_failures_as_json();
            TRY(check_required(use));
            TRY(apply_common_options(self, use));
            TRY(use->command->run(use));
        }
    }
    return flush_result(use);
}

/* Prints the failure, if there is one and this process `prints`, and returns the exit status. */
static int report_outcome(const invocation *use, cmill_status status, bool prints) {
    if (status == CMILL_OK) return use->answer_is_no ? EXIT_NO : 0;
    if (status == CMILL_CANCELLED) return EXIT_SIGNALLED + pending_stop_signal();
    if (outputs_written())
        cmill_error_reword(use->error, "%s, but the command then failed: %s", outputs_written(),
                           use->error->message);
    if (prints) fputs(format_failure(status, use->error).text, stderr);
    return exit_status_of(status);
}

static char **arguments;

char *const *program_arguments(void) {
    return arguments;
}

int run_program(const program *self, int argc, char **argv) {
    arguments = start_process(argv);
    if (!arguments) return EXIT_FAULT;
    prepare_standard_streams();
    handle_signals();
    char *const *words = argc > 0 ? arguments + 1 : arguments;
    choose_failure_form(words);
    const bool prints = !self->start || self->start();
    if (!prints && !discard_standard_output()) return EXIT_FAULT;
    cmill_error error;
    invocation use = {.error = &error};
    cmill_status status = run_command_line(self, &use, words);
    if (self->merge_status) status = self->merge_status(&use, status);
    clear_progress();
    const int exit_status = report_outcome(&use, status, prints);
    if (self->leave) self->leave();
    /* A driver that is busy or broken could hang or crash an orderly exit. */
    if (status == CMILL_CANCELLED || status == CMILL_ERROR_DEVICE || use.lost_a_device ||
        cmill_context_had_fault(use.context))
        exit_without_cleanup(exit_status);
    cmill_context_destroy(use.context);
    forget_config_file(&use);
    forget_warnings();
    return exit_status;
}
