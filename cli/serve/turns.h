/* Lets searches run in the order of their arrival, and only a few at once. More at once would
 * finish no sooner, and would slow the writer and take more memory. A search that has run for a
 * while no longer counts, so that long ones cannot hold short ones up. */
#ifndef CMILL_CLI_SERVE_TURNS_H
#define CMILL_CLI_SERVE_TURNS_H

#include "os/thread.h"

typedef struct search_turn {
    double started; /* by monotonic_seconds, or INFINITY while it waits */
    os_condition may_start;
    struct search_turn *next;
} search_turn;

typedef struct {
    size_t at_once;
    os_mutex lock;
    search_turn *first;
} turn_queue;

/* Waits until a search may run. `turn` must last until it is ended. */
void begin_turn(turn_queue *queue, search_turn *turn);

void end_turn(turn_queue *queue, search_turn *turn);

#endif
