/* The processes of an MPI job as a team. There is one a process, used by its main thread. */
#ifndef CMILL_CLI_MPI_RANKS_H
#define CMILL_CLI_MPI_RANKS_H

#include "call/ranks.h"
#include "framework/command.h"

rank_group *ranks_start(void);

/* Takes over the progress and the warnings of `use`, and keeps its list of devices. */
void ranks_attach(invocation *use);

/* This rank's place among those on its host that give the same `signature`. All must call it. */
typedef struct {
    uint32_t index, count;
} host_place;

host_place ranks_place(uint64_t signature);

void ranks_leave(void);

#endif
