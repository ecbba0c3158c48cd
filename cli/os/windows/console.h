/* Undoes what terminal.c has changed in the console, which outlives the process. */
#ifndef CMILL_CLI_OS_WINDOWS_CONSOLE_H
#define CMILL_CLI_OS_WINDOWS_CONSOLE_H

/* Any thread may call this, any number of times. */
void restore_console(void);

#endif
