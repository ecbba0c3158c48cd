/* Runs a program that is made of commands, which is checkmill or checkmill-mpi. */
#ifndef CMILL_CLI_FRAMEWORK_PROGRAM_H
#define CMILL_CLI_FRAMEWORK_PROGRAM_H

#include "framework/command.h"

/* The functions are hooks for a program that runs as several processes. Each may be NULL. */
typedef struct {
    const command *const *commands; /* ends with NULL */
    /* This is called first, and returns whether this process is the one that prints. */
    bool (*start)(void);
    /* This creates use->context from use->settings, in place of cmill_context_create. */
    cmill_status (*make_context)(invocation *use);
    /* Given the command's status in this process, this returns the status of the whole job. */
    cmill_status (*merge_status)(invocation *use, cmill_status status);
    /* This is called last, once any failure has been printed. */
    void (*leave)(void);
} program;

/* Parses the command line, runs the command that it names, and returns the exit status. */
int run_program(const program *self, int argc, char **argv);

/* Returns the arguments that run_program was given, with the program's name first and NULL last. */
char *const *program_arguments(void);

#endif
