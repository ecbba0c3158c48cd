/* The callers' side of a link. */
#include "gpu/queue_state.h"

#include "os/memory.h"

#include <stdlib.h>
#include <string.h>

/* Other programs come and go, so a figure for free memory that is this old is asked for again. */
#define MEASUREMENT_SECONDS 1.0

/* The lock is held. */
static void append(gpu_link *link, command *node, command contents) {
    *node = contents;
    *(link->first ? &link->last->next : &link->first) = node;
    link->last = node;
    pthread_cond_signal(&link->command_queued);
}

/* The lock is held. */
static void free_spares(gpu_link *link) {
    for (link_buffer *spare; (spare = link->spares);) {
        link->spares = spare->next_spare;
        append(link, spare->farewell, (command){.kind = FREE, .buffer = spare});
    }
}

/* Returns how many fences have been queued, this command included. */
static uint64_t enqueue_in(gpu_link *link, command *node, command contents) {
    pthread_mutex_lock(&link->lock);
    if (node)
        append(link, node, contents);
    else
        fail_link(link, CMILL_ERROR_MEMORY, "the host ran out of memory");
    const uint64_t fences = link->fences_queued += contents.kind == FENCE;
    pthread_mutex_unlock(&link->lock);
    return fences;
}

static uint64_t enqueue(gpu_link *link, command contents) {
    return enqueue_in(link, malloc(sizeof contents), contents);
}

gpu_link *cmill_link_open(gpu_runtime *runtime, const gpu_info *info, uint32_t device,
                          const gpu_tuning *tuning) {
    gpu_link *link = malloc(sizeof *link);
    if (!link) return NULL;
    *link = (gpu_link){
        .traits = {info, device, (uint32_t)max_u64(tuning->group, info->smallest_group)},
        .uses_ring = info->has_ring && tuning->ring,
        .multiplies = runtime->backend->find_multiply && tuning->sgemm ? NOT_SOUGHT : NO_LIBRARY,
        .capacity = info->memory,
        .runtime = runtime,
        .fetch_size = (uint32_t)tuning->fetch,
        .timeout = (double)tuning->timeout_ms / 1000,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .command_queued = PTHREAD_COND_INITIALIZER,
        .fence_passed = PTHREAD_COND_INITIALIZER,
        .users = 1};
    while (link->traits.group > info->largest_group) link->traits.group /= 2;
    if (!cmill_thread_start(NULL, DRIVER_STACK_SIZE, cmill_link_drive, link)) {
        free(link);
        return NULL;
    }
    cmill_runtime_join(runtime);
    enqueue(link, (command){.kind = OPEN});
    return link;
}

gpu_link *cmill_link_retain(gpu_link *link) {
    pthread_mutex_lock(&link->lock);
    link->users++;
    pthread_mutex_unlock(&link->lock);
    return link;
}

void cmill_link_release(gpu_link *link) {
    if (!link) return;
    pthread_mutex_lock(&link->lock);
    if (--link->users == 0) {
        free_spares(link);
        pthread_cond_signal(&link->command_queued);
    }
    pthread_mutex_unlock(&link->lock);
}

const link_traits *cmill_link_traits(const gpu_link *link) {
    return &link->traits;
}

uint64_t cmill_link_free_memory(gpu_link *link) {
    const double now = monotonic_seconds();
    pthread_mutex_lock(&link->lock);
    const uint64_t allocated = link->allocated, capacity = link->capacity;
    const bool is_stale = now - link->last_measured >= MEASUREMENT_SECONDS;
    if (is_stale) link->last_measured = now;
    pthread_mutex_unlock(&link->lock);
    if (is_stale) enqueue(link, (command){.kind = MEASURE});
    return capacity - min_u64(capacity, allocated);
}

cmill_status cmill_link_measure_memory(gpu_link *link, const gpu_waiter *waiter) {
    enqueue(link, (command){.kind = MEASURE});
    return cmill_link_wait(link, cmill_link_fence(link), waiter);
}

void cmill_link_fail(gpu_link *link, const char *reason) {
    pthread_mutex_lock(&link->lock);
    fail_link(link, CMILL_ERROR_DEVICE, reason);
    pthread_mutex_unlock(&link->lock);
}

cmill_status cmill_link_failure(gpu_link *link) {
    pthread_mutex_lock(&link->lock);
    const cmill_status failed = link->failed;
    pthread_mutex_unlock(&link->lock);
    return failed;
}

bool cmill_link_needs_new_process(gpu_link *link) {
    pthread_mutex_lock(&link->lock);
    const bool needs = link->needs_new_process;
    pthread_mutex_unlock(&link->lock);
    return needs;
}

bool cmill_link_has_hung(gpu_link *link) {
    pthread_mutex_lock(&link->lock);
    const bool hung = link->hung;
    pthread_mutex_unlock(&link->lock);
    return hung;
}

void cmill_link_warn(gpu_link *link, const cmill_error *warning) {
    pthread_mutex_lock(&link->lock);
    link->warnings[OPTIONAL_KERNEL] = *warning;
    pthread_mutex_unlock(&link->lock);
}

bool cmill_link_take_warning(gpu_link *link, cmill_error *warning) {
    bool found = false;
    pthread_mutex_lock(&link->lock);
    for (size_t extra = 0; extra < EXTRA_COUNT && !found; extra++) {
        found = link->warnings[extra].message[0] != '\0';
        if (found) *warning = link->warnings[extra];
        link->warnings[extra].message[0] = '\0';
    }
    pthread_mutex_unlock(&link->lock);
    return found;
}

/* The lock is held. */
static const void **place_of_test(gpu_link *link, const void *test) {
    const void **place = link->passed_tests;
    while (*place && *place != test && place < link->passed_tests + MAX_TESTS - 1) place++;
    return place;
}

void cmill_link_note_passed(gpu_link *link, const void *test) {
    pthread_mutex_lock(&link->lock);
    *place_of_test(link, test) = test;
    pthread_mutex_unlock(&link->lock);
}

bool cmill_link_has_passed(gpu_link *link, const void *test) {
    pthread_mutex_lock(&link->lock);
    const bool passed = *place_of_test(link, test) == test;
    pthread_mutex_unlock(&link->lock);
    return passed;
}

static void book_memory(gpu_link *link, uint64_t taken, uint64_t returned) {
    pthread_mutex_lock(&link->lock);
    link->allocated += taken - returned;
    pthread_mutex_unlock(&link->lock);
}

void cmill_link_keep_spare(gpu_link *link, gpu_memory *buffer) {
    if (!buffer) return;
    link_buffer *spare = (link_buffer *)buffer;
    pthread_mutex_lock(&link->lock);
    link->allocated -= buffer->size;
    spare->next_spare = link->spares;
    link->spares = spare;
    pthread_mutex_unlock(&link->lock);
}

/* If none suits, the job has changed, and the spares only take up room. */
static gpu_memory *take_spare(gpu_link *link, uint64_t size, memory_kind kind) {
    pthread_mutex_lock(&link->lock);
    link_buffer **place = &link->spares;
    while (*place && ((*place)->memory.size != size || (*place)->memory.kind != kind))
        place = &(*place)->next_spare;
    link_buffer *spare = *place;
    if (spare) {
        *place = spare->next_spare;
        link->allocated += size;
    } else {
        free_spares(link);
    }
    pthread_mutex_unlock(&link->lock);
    return spare ? &spare->memory : NULL;
}

/* NULL if memory ran out. */
static link_buffer *make_buffer(uint64_t size, memory_kind kind) {
    link_buffer *made = malloc(sizeof *made);
    command *farewell = malloc(sizeof *farewell);
    if (!made || !farewell) {
        free(made);
        free(farewell);
        return NULL;
    }
    *made = (link_buffer){.memory = {.size = size, .kind = kind}, .farewell = farewell};
    return made;
}

cmill_status cmill_link_allocate(gpu_link *link, uint64_t size, memory_kind kind,
                                 gpu_memory **buffer, const gpu_waiter *waiter) {
    *buffer = take_spare(link, size, kind);
    if (*buffer) return CMILL_OK;
    link_buffer *made = make_buffer(size, kind);
    if (!made) return FAIL_MEMORY(waiter->error, "a buffer");
    book_memory(link, size, 0);
    enqueue(link, (command){.kind = ALLOCATE, .buffer = made});
    cmill_status status = cmill_link_wait(link, cmill_link_fence(link), waiter);
    if (status == CMILL_OK && made->refused)
        status = FAIL(waiter->error, CMILL_ERROR_TOO_LARGE, "its driver refused %s of memory",
                      cmill_size_text(size).text);
    if (status == CMILL_OK)
        *buffer = &made->memory;
    else
        cmill_link_free(link, &made->memory);
    return status;
}

cmill_status cmill_link_borrow(gpu_link *link, memory_loan loan, gpu_memory **buffer,
                               const gpu_waiter *waiter) {
    *buffer = NULL;
    link_buffer *made = make_buffer(0, MEMORY_BORROWED);
    if (!made) {
        loan.on_return(loan.state);
        return FAIL_MEMORY(waiter->error, "a buffer");
    }
    made->loan = loan;
    enqueue(link, (command){.kind = BORROW, .buffer = made});
    const cmill_status status = cmill_link_wait(link, cmill_link_fence(link), waiter);
    if (status == CMILL_OK)
        *buffer = &made->memory;
    else
        cmill_link_free(link, &made->memory);
    return status;
}

void cmill_link_free(gpu_link *link, gpu_memory *buffer) {
    if (!buffer) return;
    link_buffer *whole = (link_buffer *)buffer;
    book_memory(link, 0, buffer->size);
    enqueue_in(link, whole->farewell, (command){.kind = FREE, .buffer = whole});
}

void cmill_link_upload(gpu_link *link, const gpu_memory *buffer, uint64_t size) {
    enqueue(link, (command){.kind = UPLOAD, .copy = {.to = buffer, .size = size}});
}

void cmill_link_download(gpu_link *link, const gpu_memory *buffer, uint64_t size) {
    enqueue(link, (command){.kind = DOWNLOAD, .copy = {.from = buffer, .size = size}});
}

void cmill_link_copy(gpu_link *link, gpu_copy copy) {
    enqueue(link, (command){.kind = COPY, .copy = copy});
}

void cmill_link_launch(gpu_link *link, gpu_launch launch, const void *params, size_t params_size) {
    launch.params_size = (uint32_t)params_size;
    memcpy(launch.params, params, params_size);
    enqueue(link, (command){.kind = LAUNCH, .launch = launch});
}

void cmill_link_multiply(gpu_link *link, gpu_product product) {
    enqueue(link, (command){.kind = MULTIPLY, .product = product});
}

bool cmill_link_uses_ring(gpu_link *link) {
    return link->uses_ring;
}

cmill_status cmill_link_can_multiply(gpu_link *link, bool *can, const gpu_waiter *waiter) {
    if (link->multiplies == NOT_SOUGHT) {
        enqueue(link, (command){.kind = FIND_MULTIPLY});
        TRY(cmill_link_wait(link, cmill_link_fence(link), waiter));
    }
    *can = link->multiplies == LIBRARY_READY;
    return CMILL_OK;
}

bool cmill_link_product_was_refused(gpu_link *link) {
    return link->multiplies == PRODUCT_REFUSED;
}

uint64_t cmill_link_fence(gpu_link *link) {
    return enqueue(link, (command){.kind = FENCE});
}

/* The lock is held. */
static void declare_hung(gpu_link *link) {
    cmill_error reason;
    cmill_error_format(&reason, "it gave no answer for %g s", link->timeout);
    fail_link(link, CMILL_ERROR_DEVICE, reason.message);
    link->hung = true;
    cmill_runtime_note_hang(link->runtime);
}

cmill_status cmill_link_wait(gpu_link *link, uint64_t fence, const gpu_waiter *waiter) {
    cmill_status status = CMILL_OK;
    pthread_mutex_lock(&link->lock);
    for (double silence = 0; status == CMILL_OK && !link->failed && link->fences_passed < fence;) {
        const uint64_t steps = link->steps;
        if (silence >= link->timeout)
            declare_hung(link);
        else
            status = wait_a_moment(waiter, &link->fence_passed, &link->lock, &silence);
        if (link->steps != steps) silence = 0;
    }
    if (status == CMILL_OK && link->failed)
        status = FAIL(waiter->error, link->failed, "%s", link->failure.message);
    pthread_mutex_unlock(&link->lock);
    return status;
}
