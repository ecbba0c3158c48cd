/* A program made of commands: checkmill, or checkmill-mpi. */
#ifndef CMILL_CLI_FRAMEWORK_PROGRAM_H
#define CMILL_CLI_FRAMEWORK_PROGRAM_H

#include "framework/command.h"

/* The hooks are for a program that runs as several processes, and may be NULL. */
typedef struct {
    const command *const *commands; /* ended by NULL */
    /* Returns whether this process is the one that prints. */
    bool (*start)(void);
    /* From use->settings, in place of cmill_context_create. */
    cmill_status (*make_context)(invocation *use);
    /* Says what became of the command. `leave` follows once that has been printed. */
    cmill_status (*settle)(invocation *use, cmill_status status);
    void (*leave)(void);
} program;

/* Returns the exit status. */
int run_program(const program *self, int argc, char **argv);

/* Those that run_program was given, with the program's name first and NULL last. */
char *const *program_arguments(void);

#endif
