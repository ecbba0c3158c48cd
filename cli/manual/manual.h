/* Writes the man page and the shells' completions, from the same tables that the parser uses. Each
 * function prints one whole file to standard output. */
#ifndef CMILL_CLI_MANUAL_H
#define CMILL_CLI_MANUAL_H

void print_man_page(void);
void print_bash_completion(void);
void print_zsh_completion(void);
void print_fish_completion(void);

#endif
