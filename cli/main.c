/* The entry point of the checkmill command. */
#include "commands.h"
#include "framework/program.h"

int main(int argc, char **argv) {
    return run_program(&(program){.commands = all_commands}, argc, argv);
}
