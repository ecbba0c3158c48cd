/* The build runs this, and installs what it writes. */
#include "manual/manual.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*print)(void);
    } kinds[] = {{"man", print_man_page},
                 {"bash", print_bash_completion},
                 {"zsh", print_zsh_completion},
                 {"fish", print_fish_completion}};
    for (size_t i = 0; argc == 3 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) != 0 || !freopen(argv[2], "w", stdout)) continue;
        kinds[i].print();
        return fflush(stdout) != 0 || ferror(stdout);
    }
    fputs("Usage: checkmill_write_manual man|bash|zsh|fish FILE\n", stderr);
    return 2;
}
