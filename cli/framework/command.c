/* The options that every command takes. */
#include "framework/command.h"

const option common_options[] = {
    {"--device", "LIST", "auto, cpu, back ends or ids (default: $CHECKMILL_DEVICE, else auto)", 0},
    {"--threads", "N", "CPU threads (default: all that the process may use)", 0},
    {"--memory", "SIZE", "budget for working buffers, the Ergo table aside, such as 512M", 0},
    {"--check", "sample|all", "how much of a GPU's integrals and codes the CPU recomputes", 0},
    {"--json", NULL, "print the result as one JSON object (mine: one event a line)", 0},
    {"--json-errors", NULL, "tell a failure as one JSON object, on standard error", 0},
    {"--quiet", NULL, "show no progress", 0},
    {"--help", NULL, "describe the command", 0},
    {0},
};
