/* Makes chosen allocations fail. The linker sends every call of malloc and its relatives, mmap,
 * pthread_create, and the libc functions that allocate, through scarcity.c. */
#ifndef CMILL_TESTS_SCARCITY_H
#define CMILL_TESTS_SCARCITY_H

#include <stdbool.h>

/* Refuses the allocation with this number, counting the next one as 1. If `lasts` is true, it
 * refuses all later ones too. */
void refuse_allocation(long number, bool lasts);

/* Ends the refusals if there has been one, and returns whether there has. */
bool relent(void);

/* Ends the refusals in any case. */
void grant_everything(void);

/* Returns the sum of the heap blocks, mapped bytes and open descriptors. */
long resources_held(void);

/* Counts the files in the current folder. Removing a build's hidden folder takes memory itself, so
 * while refusals last that folder is left for the next build, and is not counted. */
int count_files(void);

#endif
