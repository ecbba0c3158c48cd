/* Makes allocations fail to order. The linker sends every call of malloc and its kin, mmap,
 * pthread_create, and the libc functions that allocate, through scarcity.c. */
#ifndef CMILL_TESTS_SCARCITY_H
#define CMILL_TESTS_SCARCITY_H

#include <stdbool.h>

/* Counting from 1 and from now, refuses this allocation, and if `lasts` all after it. */
void refuse_allocation(long number, bool lasts);

/* Ends the refusals, unless there has been none yet. Returns whether there has. */
bool relent(void);

/* Ends the refusals in any case. */
void grant_everything(void);

/* Heap blocks, mapped bytes and open descriptors, all added up. */
long resources_held(void);

/* Of the current folder. Removing a build's hidden folder takes memory itself, so while refusals
 * last that is left for the next build, and is not counted. */
int count_files(void);

#endif
