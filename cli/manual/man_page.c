/* Prints the man page, in roff. */
#include "commands.h"
#include "framework/help.h"
#include "manual/manual.h"

#include <stdio.h>

/* Prints plain text with roff's escapes. */
static void print_roff(const char *text) {
    /* This empty character keeps roff from taking a leading dot or quote for a request. */
    printf("\\&");
    for (; *text; text++) {
        if (*text == '-' || *text == '\\') putchar('\\');
        putchar(*text == '\\' ? 'e' : *text);
    }
}

static void print_entries(const option *entries) {
    for (; entries && entries->name; entries++) {
        printf(".TP\n\\fB");
        print_roff(entries->name);
        if (entries->value_name) {
            printf(" \\fI");
            print_roff(entries->value_name);
        }
        printf("\\fR\n");
        print_roff(entries->help);
        putchar('\n');
    }
}

static void print_command(const command *cmd) {
    printf(".SS %s\n\\fB", cmd->name);
    print_roff(usage_of(cmd).text);
    printf("\\fR\n.PP\n");
    print_roff(cmd->summary);
    printf(".\n");
    print_entries(cmd->options);
    print_entries(cmd->family_options);
}

void print_man_page(void) {
    printf(".TH CHECKMILL 1 \"\" \"checkmill " CMILL_VERSION "\"\n"
           ".nh\n.ad l\n"
           ".SH NAME\n"
           "checkmill \\- run five heavy kernels fast, and check the answers\n"
           ".SH SYNOPSIS\n"
           ".B checkmill\n.I COMMAND\n.RI [ OPTIONS ]\n.br\n"
           ".B checkmill\n.RI [ COMMAND ]\n.B \\-\\-help\n.br\n"
           ".B checkmill \\-\\-version\n"
           ".SH DESCRIPTION\n"
           "checkmill searches for Webcash, Ergo and Bittensor proofs of work, integrates\n"
           "sampled data, and builds and searches PLAID indexes, on the CPU or on GPUs.\n"
           "A GPU must pass a self\\-test first, and what it answers is checked.\n"
           ".PP\n"
           "Options go anywhere after the command.\n"
           "Results go to standard output; errors, warnings and progress to standard error.\n"
           ".SH OPTIONS\nEvery command takes these.\n");
    print_entries(common_options);
    printf(".SH COMMANDS\n");
    for (const command *const *each = all_commands; *each; each++) print_command(*each);
    printf(".SH ENVIRONMENT\n");
    print_entries(environment_variables);
    printf(".SH EXIT STATUS\n");
    print_entries(exit_statuses);
    printf(".SH SEE ALSO\n"
           ".B checkmill\\-mpi\nruns\n.B plaid index\nand\n.B plaid assign\nunder MPI.\n.PP\n"
           "The manual, in\n.I share/doc/checkmill\nunder the same prefix as this page.\n");
}
