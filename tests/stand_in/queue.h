/* A queue of tasks that a thread of its own runs in order. It models a CUDA stream or a Metal
 * command queue. */
#ifndef CMILL_TESTS_STAND_IN_QUEUE_H
#define CMILL_TESTS_STAND_IN_QUEUE_H

#include <stddef.h>
#include <stdint.h>

typedef struct task_queue task_queue;

task_queue *queue_create(void);
void queue_destroy(task_queue *queue); /* first waits for its tasks */

/* Adds a task, with a copy of its payload. Returns how many tasks the queue has been given. */
uint64_t queue_add(task_queue *queue, void (*run)(void *payload), const void *payload, size_t size);

uint64_t queue_added(task_queue *queue);
uint64_t queue_done(task_queue *queue);
void queue_await(task_queue *queue, uint64_t tasks);

/* Allocates zeroed memory, and aborts the test if there is none. */
void *zeroed(size_t size);

#endif
