/* The callers' side of a GPU queue. It adds commands to the list, waits for fences and keeps count
 * of the device's memory. It never calls the driver. */
#include "gpu/queue.h"

#include "gpu/queue_state.h"
#include "gpu/queue_thread.h"
#include "os/clock.h"
#include "os/memory.h"

#include <stdlib.h>
#include <string.h>

/* Other programs come and go, so a figure for free memory that is this old is asked for again. */
#define MEASUREMENT_SECONDS 1.0

/* Puts a command in `node` and adds it to the end of the list. The caller holds the lock. */
static void append(gpu_queue *queue, command *node, command contents) {
    *node = contents;
    if (queue->first)
        queue->last->next = node;
    else
        queue->first = node;
    queue->last = node;
    condition_signal(&queue->command_queued);
}

/* The caller holds the lock. */
static void free_recycled(gpu_queue *queue) {
    while (queue->recycled) {
        queue_buffer *buffer = queue->recycled;
        queue->recycled = buffer->next_recycled;
        append(queue, buffer->free_command, (command){.kind = FREE, .buffer = buffer});
    }
}

/* Queues a command in `node`. If that is NULL, because memory ran out, it fails the queue instead.
 * Returns how many fences have been queued, this command included. */
static uint64_t enqueue_in(gpu_queue *queue, command *node, command contents) {
    mutex_lock(&queue->lock);
    if (node)
        append(queue, node, contents);
    else
        fail_queue(queue, CMILL_ERROR_MEMORY, "the host ran out of memory");
    if (contents.kind == FENCE) queue->fences_queued++;
    const uint64_t fences = queue->fences_queued;
    mutex_unlock(&queue->lock);
    return fences;
}

static uint64_t enqueue(gpu_queue *queue, command contents) {
    return enqueue_in(queue, malloc(sizeof contents), contents);
}

gpu_queue *cmill_queue_open(gpu_runtime *runtime, const gpu_info *info, uint32_t device,
                            const gpu_tuning *tuning) {
    gpu_queue *queue = malloc(sizeof *queue);
    if (!queue) return NULL;
    *queue = (gpu_queue){
        .traits = {info, device, (uint32_t)max_u64(tuning->group, info->smallest_group)},
        .uses_ring = info->has_ring && tuning->ring,
        .multiplies = runtime->backend->find_multiply && tuning->sgemm ? NOT_SOUGHT : NO_LIBRARY,
        .capacity = info->memory,
        .runtime = runtime,
        .fetch_size = (uint32_t)tuning->fetch,
        .timeout = (double)tuning->timeout_ms / 1000,
        .lock = MUTEX_INITIALIZER,
        .command_queued = CONDITION_INITIALIZER,
        .fence_passed = CONDITION_INITIALIZER,
        .users = 1};
    while (queue->traits.group > info->largest_group) queue->traits.group /= 2;
    if (!cmill_thread_start(NULL, DRIVER_STACK_SIZE, cmill_queue_thread_main, queue)) {
        free(queue);
        return NULL;
    }
    cmill_runtime_retain(runtime);
    enqueue(queue, (command){.kind = OPEN});
    return queue;
}

gpu_queue *cmill_queue_retain(gpu_queue *queue) {
    mutex_lock(&queue->lock);
    queue->users++;
    mutex_unlock(&queue->lock);
    return queue;
}

void cmill_queue_release(gpu_queue *queue) {
    if (!queue) return;
    mutex_lock(&queue->lock);
    queue->users--;
    if (queue->users == 0) {
        free_recycled(queue);
        condition_signal(&queue->command_queued);
    }
    mutex_unlock(&queue->lock);
}

const queue_traits *cmill_queue_traits(const gpu_queue *queue) {
    return &queue->traits;
}

uint64_t cmill_queue_free_memory(gpu_queue *queue) {
    const double now = monotonic_seconds();
    mutex_lock(&queue->lock);
    const uint64_t allocated = queue->allocated, capacity = queue->capacity;
    const bool is_stale = now - queue->last_measured >= MEASUREMENT_SECONDS;
    if (is_stale) queue->last_measured = now;
    mutex_unlock(&queue->lock);
    if (is_stale) enqueue(queue, (command){.kind = MEASURE});
    return capacity - min_u64(capacity, allocated);
}

cmill_status cmill_queue_measure_memory(gpu_queue *queue, const gpu_waiter *waiter) {
    enqueue(queue, (command){.kind = MEASURE});
    return cmill_queue_wait(queue, cmill_queue_fence(queue), waiter);
}

void cmill_queue_fail(gpu_queue *queue, const char *reason) {
    mutex_lock(&queue->lock);
    fail_queue(queue, CMILL_ERROR_DEVICE, reason);
    mutex_unlock(&queue->lock);
}

cmill_status cmill_queue_failure(gpu_queue *queue) {
    mutex_lock(&queue->lock);
    const cmill_status failed = queue->failed;
    mutex_unlock(&queue->lock);
    return failed;
}

bool cmill_queue_needs_new_process(gpu_queue *queue) {
    mutex_lock(&queue->lock);
    const bool needs = queue->needs_new_process;
    mutex_unlock(&queue->lock);
    return needs;
}

bool cmill_queue_has_hung(gpu_queue *queue) {
    mutex_lock(&queue->lock);
    const bool hung = queue->hung;
    mutex_unlock(&queue->lock);
    return hung;
}

void cmill_queue_warn(gpu_queue *queue, const cmill_error *warning) {
    mutex_lock(&queue->lock);
    queue->warnings[OPTIONAL_KERNEL] = *warning;
    mutex_unlock(&queue->lock);
}

bool cmill_queue_take_warning(gpu_queue *queue, cmill_error *warning) {
    bool found = false;
    mutex_lock(&queue->lock);
    for (size_t feature = 0; feature < FEATURE_COUNT && !found; feature++) {
        found = queue->warnings[feature].message[0] != '\0';
        if (found) *warning = queue->warnings[feature];
        queue->warnings[feature].message[0] = '\0';
    }
    mutex_unlock(&queue->lock);
    return found;
}

/* Returns the entry that holds a test, or else the first empty one, or else the last. The caller
 * holds the lock. */
static const void **place_of_test(gpu_queue *queue, const void *test) {
    const void **place = queue->passed_tests;
    while (*place && *place != test && place < queue->passed_tests + MAX_TESTS - 1) place++;
    return place;
}

void cmill_queue_note_passed(gpu_queue *queue, const void *test) {
    mutex_lock(&queue->lock);
    *place_of_test(queue, test) = test;
    mutex_unlock(&queue->lock);
}

bool cmill_queue_has_passed(gpu_queue *queue, const void *test) {
    mutex_lock(&queue->lock);
    const bool passed = *place_of_test(queue, test) == test;
    mutex_unlock(&queue->lock);
    return passed;
}

static void count_memory(gpu_queue *queue, uint64_t taken, uint64_t returned) {
    mutex_lock(&queue->lock);
    queue->allocated += taken - returned;
    mutex_unlock(&queue->lock);
}

void cmill_queue_recycle(gpu_queue *queue, gpu_memory *buffer) {
    if (!buffer) return;
    queue_buffer *kept = (queue_buffer *)buffer;
    mutex_lock(&queue->lock);
    queue->allocated -= buffer->size;
    kept->next_recycled = queue->recycled;
    queue->recycled = kept;
    mutex_unlock(&queue->lock);
}

/* Takes a recycled buffer of this size and kind. If there is none, it returns NULL and frees all
 * the others, since the job has evidently changed and they only take up room. */
static gpu_memory *take_recycled(gpu_queue *queue, uint64_t size, memory_kind kind) {
    mutex_lock(&queue->lock);
    queue_buffer **place = &queue->recycled;
    while (*place && ((*place)->memory.size != size || (*place)->memory.kind != kind))
        place = &(*place)->next_recycled;
    queue_buffer *kept = *place;
    if (kept) {
        *place = kept->next_recycled;
        queue->allocated += size;
    } else {
        free_recycled(queue);
    }
    mutex_unlock(&queue->lock);
    return kept ? &kept->memory : NULL;
}

/* Makes the host's record of a buffer. Returns NULL if memory ran out. */
static queue_buffer *make_buffer(uint64_t size, memory_kind kind) {
    queue_buffer *made = malloc(sizeof *made);
    command *free_command = malloc(sizeof *free_command);
    if (!made || !free_command) {
        free(made);
        free(free_command);
        return NULL;
    }
    *made = (queue_buffer){.memory = {.size = size, .kind = kind}, .free_command = free_command};
    return made;
}

cmill_status cmill_queue_allocate(gpu_queue *queue, uint64_t size, memory_kind kind,
                                  gpu_memory **buffer, const gpu_waiter *waiter) {
    *buffer = take_recycled(queue, size, kind);
    if (*buffer) return CMILL_OK;
    queue_buffer *made = make_buffer(size, kind);
    if (!made) return FAIL_MEMORY(waiter->error, "a buffer");
    count_memory(queue, size, 0);
    enqueue(queue, (command){.kind = ALLOCATE, .buffer = made});
    cmill_status status = cmill_queue_wait(queue, cmill_queue_fence(queue), waiter);
    if (status == CMILL_OK && made->refused)
        status = FAIL(waiter->error, CMILL_ERROR_TOO_LARGE, "its driver refused %s of memory",
                      cmill_size_text(size).text);
    if (status == CMILL_OK)
        *buffer = &made->memory;
    else
        cmill_queue_free(queue, &made->memory);
    return status;
}

cmill_status cmill_queue_borrow(gpu_queue *queue, memory_loan loan, gpu_memory **buffer,
                                const gpu_waiter *waiter) {
    *buffer = NULL;
    queue_buffer *made = make_buffer(0, MEMORY_BORROWED);
    if (!made) {
        loan.on_return(loan.state);
        return FAIL_MEMORY(waiter->error, "a buffer");
    }
    made->loan = loan;
    enqueue(queue, (command){.kind = BORROW, .buffer = made});
    const cmill_status status = cmill_queue_wait(queue, cmill_queue_fence(queue), waiter);
    if (status == CMILL_OK)
        *buffer = &made->memory;
    else
        cmill_queue_free(queue, &made->memory);
    return status;
}

void cmill_queue_free(gpu_queue *queue, gpu_memory *buffer) {
    if (!buffer) return;
    queue_buffer *whole = (queue_buffer *)buffer;
    count_memory(queue, 0, buffer->size);
    enqueue_in(queue, whole->free_command, (command){.kind = FREE, .buffer = whole});
}

void cmill_queue_upload(gpu_queue *queue, const gpu_memory *buffer, uint64_t size) {
    enqueue(queue, (command){.kind = UPLOAD, .copy = {.to = buffer, .size = size}});
}

void cmill_queue_download(gpu_queue *queue, const gpu_memory *buffer, uint64_t size) {
    enqueue(queue, (command){.kind = DOWNLOAD, .copy = {.from = buffer, .size = size}});
}

void cmill_queue_copy(gpu_queue *queue, gpu_copy copy) {
    enqueue(queue, (command){.kind = COPY, .copy = copy});
}

void cmill_queue_launch(gpu_queue *queue, gpu_launch launch, const void *params,
                        size_t params_size) {
    launch.params_size = (uint32_t)params_size;
    memcpy(launch.params, params, params_size);
    enqueue(queue, (command){.kind = LAUNCH, .launch = launch});
}

void cmill_queue_multiply(gpu_queue *queue, gpu_product product) {
    enqueue(queue, (command){.kind = MULTIPLY, .product = product});
}

bool cmill_queue_uses_ring(gpu_queue *queue) {
    return queue->uses_ring;
}

cmill_status cmill_queue_can_multiply(gpu_queue *queue, bool *can, const gpu_waiter *waiter) {
    if (queue->multiplies == NOT_SOUGHT) {
        enqueue(queue, (command){.kind = FIND_MULTIPLY});
        TRY(cmill_queue_wait(queue, cmill_queue_fence(queue), waiter));
    }
    *can = queue->multiplies == LIBRARY_READY;
    return CMILL_OK;
}

bool cmill_queue_product_was_refused(gpu_queue *queue) {
    return queue->multiplies == PRODUCT_REFUSED;
}

uint64_t cmill_queue_fence(gpu_queue *queue) {
    return enqueue(queue, (command){.kind = FENCE});
}

/* The caller holds the lock. */
static void declare_hung(gpu_queue *queue) {
    cmill_error reason;
    cmill_error_format(&reason, "it gave no answer for %g s", queue->timeout);
    fail_queue(queue, CMILL_ERROR_DEVICE, reason.message);
    queue->hung = true;
    cmill_runtime_note_hang(queue->runtime);
}

cmill_status cmill_queue_wait(gpu_queue *queue, uint64_t fence, const gpu_waiter *waiter) {
    cmill_status status = CMILL_OK;
    mutex_lock(&queue->lock);
    double silence = 0; /* seconds since the queue's thread last made progress */
    while (status == CMILL_OK && !queue->failed && queue->fences_passed < fence) {
        const uint64_t steps = queue->steps;
        if (silence >= queue->timeout)
            declare_hung(queue);
        else
            status = wait_a_moment(waiter, &queue->fence_passed, &queue->lock, &silence);
        if (queue->steps != steps) silence = 0;
    }
    if (status == CMILL_OK && queue->failed)
        status = FAIL(waiter->error, queue->failed, "%s", queue->failure.message);
    mutex_unlock(&queue->lock);
    return status;
}
