/* A queue of tasks, kept as a linked list under a mutex, and the thread that runs them. */
#include "queue.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct task {
    void (*run)(void *payload);
    struct task *next;
    max_align_t payload[];
} task;

struct task_queue {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    task *first, *last;
    uint64_t added, done;
    bool closing;
};

void *zeroed(size_t size) {
    void *memory = calloc(1, size);
    if (!memory) abort();
    return memory;
}

static void *serve(void *state) {
    task_queue *queue = state;
    pthread_mutex_lock(&queue->lock);
    while (queue->first || !queue->closing) {
        task *next = queue->first;
        if (!next) {
            pthread_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        queue->first = next->next;
        pthread_mutex_unlock(&queue->lock);
        next->run(next->payload);
        free(next);
        pthread_mutex_lock(&queue->lock);
        queue->done++;
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

task_queue *queue_create(void) {
    task_queue *queue = zeroed(sizeof *queue);
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    if (pthread_create(&queue->thread, NULL, serve, queue) != 0) abort();
    return queue;
}

void queue_destroy(task_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->closing = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(queue->thread, NULL);
    free(queue);
}

uint64_t queue_add(task_queue *queue, void (*run)(void *payload), const void *payload,
                   size_t size) {
    task *next = zeroed(sizeof *next + size);
    next->run = run;
    memcpy(next->payload, payload, size);
    pthread_mutex_lock(&queue->lock);
    if (queue->first)
        queue->last->next = next;
    else
        queue->first = next;
    queue->last = next;
    const uint64_t added = ++queue->added;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    return added;
}

static uint64_t read_count(task_queue *queue, const uint64_t *count) {
    pthread_mutex_lock(&queue->lock);
    const uint64_t value = *count;
    pthread_mutex_unlock(&queue->lock);
    return value;
}

uint64_t queue_added(task_queue *queue) {
    return read_count(queue, &queue->added);
}

uint64_t queue_done(task_queue *queue) {
    return read_count(queue, &queue->done);
}

void queue_await(task_queue *queue, uint64_t tasks) {
    pthread_mutex_lock(&queue->lock);
    while (queue->done < tasks) pthread_cond_wait(&queue->changed, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
}
