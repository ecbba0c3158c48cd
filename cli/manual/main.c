/* The entry point of checkmill_write_manual, which writes the man page or one shell's completions
 * to a file. The build runs it, and installs what it writes. */
#include "manual/manual.h"

#include <stdio.h>
#include <string.h>

/* Prints how to use the program, and returns the exit status for bad usage. */
static int print_usage(void) {
    fputs("Usage: checkmill_write_manual man|bash|zsh|fish FILE\n", stderr);
    return 2;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*print)(void);
    } kinds[] = {{"man", print_man_page},
                 {"bash", print_bash_completion},
                 {"zsh", print_zsh_completion},
                 {"fish", print_fish_completion}};
    if (argc != 3) return print_usage();
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) != 0) continue;
        if (!freopen(argv[2], "w", stdout)) break;
        kinds[i].print();
        return fflush(stdout) != 0 || ferror(stdout);
    }
    return print_usage();
}
