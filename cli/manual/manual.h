/* The man page and the shells' completions, made from the tables that the parser uses. */
#ifndef CMILL_CLI_MANUAL_H
#define CMILL_CLI_MANUAL_H

void print_man_page(void);
void print_bash_completion(void);
void print_zsh_completion(void);
void print_fish_completion(void);

#endif
