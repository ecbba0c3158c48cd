/* The callers' side of a queue. */
#include "gpu/queue.h"

#include "gpu/queue_state.h"
#include "gpu/queue_thread.h"
#include "os/clock.h"
#include "os/memory.h"

#include <stdlib.h>
#include <string.h>

/* Other programs come and go, so a figure for free memory that is this old is asked for again. */
#define MEASUREMENT_SECONDS 1.0

/* The lock is held. */
static void append(gpu_queue *queue, command *node, command contents) {
    *node = contents;
    *(queue->first ? &queue->last->next : &queue->first) = node;
    queue->last = node;
    condition_signal(&queue->command_queued);
}

/* The lock is held. */
static void free_spares(gpu_queue *queue) {
    for (queue_buffer *spare; (spare = queue->spares);) {
        queue->spares = spare->next_spare;
        append(queue, spare->free_command, (command){.kind = FREE, .buffer = spare});
    }
}

/* Returns how many fences have been queued, this command included. */
static uint64_t enqueue_in(gpu_queue *queue, command *node, command contents) {
    mutex_lock(&queue->lock);
    if (node)
        append(queue, node, contents);
    else
        fail_queue(queue, CMILL_ERROR_MEMORY, "the host ran out of memory");
    const uint64_t fences = queue->fences_queued += contents.kind == FENCE;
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
    cmill_runtime_join(runtime);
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
    if (--queue->users == 0) {
        free_spares(queue);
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
    for (size_t extra = 0; extra < EXTRA_COUNT && !found; extra++) {
        found = queue->warnings[extra].message[0] != '\0';
        if (found) *warning = queue->warnings[extra];
        queue->warnings[extra].message[0] = '\0';
    }
    mutex_unlock(&queue->lock);
    return found;
}

/* The lock is held. */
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

static void book_memory(gpu_queue *queue, uint64_t taken, uint64_t returned) {
    mutex_lock(&queue->lock);
    queue->allocated += taken - returned;
    mutex_unlock(&queue->lock);
}

void cmill_queue_recycle(gpu_queue *queue, gpu_memory *buffer) {
    if (!buffer) return;
    queue_buffer *spare = (queue_buffer *)buffer;
    mutex_lock(&queue->lock);
    queue->allocated -= buffer->size;
    spare->next_spare = queue->spares;
    queue->spares = spare;
    mutex_unlock(&queue->lock);
}

/* If none suits, the job has changed, and the spares only take up room. */
static gpu_memory *take_spare(gpu_queue *queue, uint64_t size, memory_kind kind) {
    mutex_lock(&queue->lock);
    queue_buffer **place = &queue->spares;
    while (*place && ((*place)->memory.size != size || (*place)->memory.kind != kind))
        place = &(*place)->next_spare;
    queue_buffer *spare = *place;
    if (spare) {
        *place = spare->next_spare;
        queue->allocated += size;
    } else {
        free_spares(queue);
    }
    mutex_unlock(&queue->lock);
    return spare ? &spare->memory : NULL;
}

/* NULL if memory ran out. */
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
    *buffer = take_spare(queue, size, kind);
    if (*buffer) return CMILL_OK;
    queue_buffer *made = make_buffer(size, kind);
    if (!made) return FAIL_MEMORY(waiter->error, "a buffer");
    book_memory(queue, size, 0);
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
    book_memory(queue, 0, buffer->size);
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

/* The lock is held. */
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
    for (double silence = 0;
         status == CMILL_OK && !queue->failed && queue->fences_passed < fence;) {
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
