/* Lays out the text of --help. */
#include "framework/help.h"

#include <stdio.h>
#include <string.h>

/* The descriptions start in this column. */
enum { HELP_COLUMN = 26 };

const option environment_variables[] = {
    {"CHECKMILL_DEVICE", NULL, "the default for --device", 0},
    {"CHECKMILL_ISA", NULL, "caps the CPU's instruction set: portable, avx2, avx512 or neon", 0},
    {"CHECKMILL_SYSFS", NULL, "where the cards' sensors are read (default: /sys)", 0},
    {"CHECKMILL_TUNING", NULL, "overrides a GPU's launch sizes and time limits (docs/devices.md)",
     0},
    {"CHECKMILL_WGPU_LIBRARY", NULL, "the file of wgpu-native to load", 0},
    {0},
};

const option exit_statuses[] = {
    {"0", NULL, "done", 0},
    {"1", NULL, "the answer is no", 0},
    {"2", NULL, "bad usage or input", 0},
    {"3", NULL, "a device, server or disk failed", 0},
    {"130", NULL, "interrupted", 0},
    {0},
};

static void add_word(usage_line *line, const char *word) {
    const size_t used = strlen(line->text);
    snprintf(line->text + used, sizeof line->text - used, " %s", word);
}

usage_line usage_of(const command *cmd) {
    usage_line line = {"checkmill"};
    add_word(&line, cmd->name);
    for (size_t i = 0; i < MAX_OPERANDS && cmd->operands[i]; i++) add_word(&line, cmd->operands[i]);
    for (const option *each = cmd->options; each && each->name; each++) {
        if (!(each->flags & OPTION_REQUIRED)) continue;
        add_word(&line, each->name);
        add_word(&line, each->value_name);
    }
    add_word(&line, "[OPTIONS]");
    return line;
}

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
    print_options("Environment", environment_variables);
    print_options("Exit status", exit_statuses);
}

void print_command_help(const command *cmd) {
    printf("%s.\n\nUsage: %s\n", cmd->summary, usage_of(cmd).text);
    print_options("Options", cmd->options);
    print_options("Options of every miner", cmd->family_options);
    print_options("Options of every command", common_options);
    if (cmd->aliases) printf("\nOther names, as other miners have them:\n");
    for (const option_aliases *each = cmd->aliases; each && each->name; each++)
        print_entry("for", each->name, each->aliases);
}
