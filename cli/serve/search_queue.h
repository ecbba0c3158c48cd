/* Runs searches in the order of their arrival, on one worker thread for each core. That is faster
 * than running each on its connection's thread, since a worker's memory stays in the cache, and it
 * leaves the writer its share of the cores. If long searches have taken all the workers, one that
 * is waiting runs on its own thread instead. */
#ifndef CMILL_CLI_SERVE_SEARCH_QUEUE_H
#define CMILL_CLI_SERVE_SEARCH_QUEUE_H

#include "base/error.h"

typedef struct search_queue search_queue;

/* Close the queue even if this fails. */
cmill_status search_queue_open(search_queue **queue, size_t workers, cmill_error *error);

/* No search may be in progress. `queue` may be NULL. */
void search_queue_close(search_queue *queue);

typedef cmill_status queued_search(void *state);

/* Has `search` called on some thread, and returns its status. */
cmill_status search_and_wait(search_queue *queue, queued_search *search, void *state);

#endif
