/* Implements the library's rank_group with MPI. A process has one group, and only its main thread
 * uses it. */
#ifndef CMILL_CLI_MPI_RANKS_H
#define CMILL_CLI_MPI_RANKS_H

#include "call/ranks.h"
#include "framework/command.h"

/* Initialises MPI, and returns the group of all the job's ranks. */
rank_group *ranks_start(void);

/* Routes the progress and the warnings of `use` through the root rank. At the end,
 * use->rank_devices gets the devices of all the ranks. */
void ranks_attach(invocation *use);

typedef struct {
    uint32_t index, count;
} host_place;

/* Returns this rank's place among the ranks on its host that give the same `signature`. Every rank
 * must call it. */
host_place ranks_place(uint64_t signature);

/* Shuts MPI down, unless another rank was lost, in which case that would hang. */
void ranks_leave(void);

#endif
