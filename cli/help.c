#include "help.h"

#include <stdio.h>
#include <string.h>

enum { HELP_COLUMN = 26 };

static void print_entry(const char *name, const char *value_name, const char *help) {
    const int used = printf("  %s %s", name, value_name ? value_name : "");
    printf("%*s%s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", help);
}

static void print_options(const char *heading, const option *options) {
    if (!options) return;
    printf("\n%s:\n", heading);
    for (; options->name; options++) print_entry(options->name, options->value_name, options->help);
}

void print_overview(const command *const *commands, const char *family) {
    printf("checkmill runs five heavy kernels fast, and checks the answers.\n\n"
           "Usage: checkmill COMMAND [OPTIONS]\n"
           "       checkmill COMMAND --help\n"
           "       checkmill --version\n\n"
           "Commands:\n");
    for (; *commands; commands++)
        if (strncmp((*commands)->name, family, strlen(family)) == 0)
            print_entry((*commands)->name, NULL, (*commands)->summary);
    print_options("Options of every command", common_options);
    printf("\nCHECKMILL_ISA=portable|avx2|avx512|neon caps the CPU's instruction set.\n"
           "CHECKMILL_TUNING overrides a GPU's launch sizes and time limits (docs/devices.md).\n"
           "Exit status: 0 done, 1 the answer is no, 2 bad usage or input, 3 a device,\n"
           "server or disk failed, 130 interrupted.\n");
}

void print_command_help(const command *cmd) {
    printf("%s.\n\nUsage: checkmill %s", cmd->summary, cmd->name);
    for (size_t i = 0; i < MAX_OPERANDS && cmd->operands[i]; i++) printf(" %s", cmd->operands[i]);
    for (const option *each = cmd->options; each && each->name; each++)
        if (each->flags & OPTION_REQUIRED) printf(" %s %s", each->name, each->value_name);
    printf(" [OPTIONS]\n");
    print_options("Options", cmd->options);
    print_options("Options of every miner", cmd->family_options);
    print_options("Options of every command", common_options);
}
