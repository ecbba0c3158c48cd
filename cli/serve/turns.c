/* Keeps the searches that run or wait in one list, in the order of their arrival. */
#include "serve/turns.h"

#include "os/clock.h"

#include <math.h>

/* A search counts for this long. */
#define TURN_SECONDS 0.03

/* Returns whether the turn has few enough before it that still count. */
static bool is_due(const turn_queue *queue, const search_turn *turn, double now) {
    size_t count = 0;
    for (const search_turn *each = queue->first; each != turn && count < queue->at_once;
         each = each->next)
        count += now < each->started + TURN_SECONDS;
    return count < queue->at_once;
}

void begin_turn(turn_queue *queue, search_turn *turn) {
    *turn = (search_turn){.started = INFINITY, .may_start = CONDITION_INITIALIZER};
    mutex_lock(&queue->lock);
    search_turn **link = &queue->first;
    while (*link) link = &(*link)->next;
    *link = turn;
    while (!is_due(queue, turn, monotonic_seconds()))
        cmill_condition_wait_for(&turn->may_start, &queue->lock, TURN_SECONDS);
    turn->started = monotonic_seconds();
    mutex_unlock(&queue->lock);
}

void end_turn(turn_queue *queue, search_turn *turn) {
    mutex_lock(&queue->lock);
    search_turn **link = &queue->first;
    while (*link != turn) link = &(*link)->next;
    *link = turn->next;
    const double now = monotonic_seconds();
    for (search_turn *each = queue->first; each && is_due(queue, each, now); each = each->next)
        if (isinf(each->started)) condition_signal(&each->may_start);
    mutex_unlock(&queue->lock);
    condition_destroy(&turn->may_start);
}
