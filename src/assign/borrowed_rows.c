/* Implements cmill_gpu_memory, which borrows another library's array on a GPU, and the readers that
 * download rows from it. */
#include "assign/borrowed_rows.h"

#include "base/sized.h"
#include "call/loan.h"
#include "scheduler/scheduler.h"

#include <stdlib.h>
#include <string.h>

/* A download mostly waits, so several threads download at once, each through a buffer of its own.
 * A buffer holds the widest row in float32. */
enum { DOWNLOAD_BUFFERS = 16, DOWNLOAD_BYTES = CMILL_PLAID_MAX_WIDTH * sizeof(float) };

struct cmill_gpu_memory {
    gpu_loan *loan;
    os_mutex lock; /* guards the rest */
    os_condition buffer_returned;
    gpu_memory *idle[DOWNLOAD_BUFFERS];
    size_t idle_count;
    size_t buffer_count; /* idle, in use or being allocated */
    bool card_is_full;   /* it has refused one more buffer */
};

gpu_queue *cmill_borrowed_rows_queue(const row_source *source) {
    return source->matrix.gpu_memory ? source->matrix.gpu_memory->loan->queue : NULL;
}

/* Describes a whole matrix on its card. It does not apply source->skipped, because a reader's row
 * numbers already include that. */
static gpu_matrix whole_matrix(const cmill_matrix *matrix) {
    const gpu_loan *loan = matrix->gpu_memory->loan;
    return (gpu_matrix){.buffer = loan->buffer,
                        .type = matrix->type,
                        .offset = (int64_t)((uintptr_t)matrix->data - (uintptr_t)loan->array.data),
                        .row_stride = matrix->row_stride,
                        .column_stride = matrix->column_stride,
                        .width = matrix->columns};
}

gpu_matrix cmill_borrowed_rows_matrix(const row_source *source) {
    gpu_matrix matrix = whole_matrix(&source->matrix);
    matrix.offset += (int64_t)source->skipped * matrix.row_stride;
    return matrix;
}

/* Allocates one more download buffer. The caller holds the lock, which is released during the
 * allocation. If the card has no room but there are other buffers to wait for, this returns
 * CMILL_OK and no buffer. */
static cmill_status add_buffer(cmill_gpu_memory *self, gpu_memory **buffer,
                               const gpu_waiter *waiter) {
    gpu_queue *queue = self->loan->queue;
    self->buffer_count++;
    mutex_unlock(&self->lock);
    const cmill_status status =
        cmill_queue_allocate(queue, DOWNLOAD_BYTES, MEMORY_STAGED, buffer, waiter);
    mutex_lock(&self->lock);
    if (status == CMILL_OK) return CMILL_OK;
    self->buffer_count--;
    self->card_is_full = lacks_only_room(queue, status) && self->buffer_count > 0;
    return self->card_is_full ? CMILL_OK : status;
}

/* Takes an idle download buffer. If there is none, it allocates one or waits for one. */
static cmill_status take_buffer(cmill_gpu_memory *self, gpu_memory **buffer,
                                const gpu_waiter *waiter) {
    cmill_status status = CMILL_OK;
    double waited = 0;
    *buffer = NULL;
    mutex_lock(&self->lock);
    while (status == CMILL_OK && !*buffer) {
        if (self->idle_count > 0)
            *buffer = self->idle[--self->idle_count];
        else if (self->buffer_count < DOWNLOAD_BUFFERS && !self->card_is_full)
            status = add_buffer(self, buffer, waiter);
        else
            status = wait_a_moment(waiter, &self->buffer_returned, &self->lock, &waited);
    }
    mutex_unlock(&self->lock);
    return status;
}

static void return_buffer(cmill_gpu_memory *self, gpu_memory *buffer) {
    mutex_lock(&self->lock);
    self->idle[self->idle_count++] = buffer;
    condition_signal(&self->buffer_returned);
    mutex_unlock(&self->lock);
}

static cmill_status download_through(const gpu_memory *buffer, const cmill_matrix *matrix,
                                     row_request wanted, uint8_t *to, const gpu_waiter *waiter) {
    gpu_queue *queue = matrix->gpu_memory->loan->queue;
    const gpu_matrix from = whole_matrix(matrix);
    const size_t row_size = wanted.width * (wanted.keeps_halves ? sizeof(uint16_t) : sizeof(float));
    row_request piece = wanted;
    for (uint64_t done = 0; done < wanted.count; done += piece.count) {
        piece.first = wanted.first + done;
        piece.count = min_u64(DOWNLOAD_BYTES / row_size, wanted.count - done);
        cmill_enqueue_gather(queue, &from, piece, buffer);
        cmill_queue_download(queue, buffer, round_up(piece.count * row_size, 4));
        TRY(cmill_queue_wait(queue, cmill_queue_fence(queue), waiter));
        memcpy(to + done * row_size, buffer->host, piece.count * row_size);
    }
    return CMILL_OK;
}

/* Downloads rows to `to`. A failure of the card is reported as a failure to read.
 * CMILL_ERROR_DEVICE or a lack of room would be blamed on the device that asked for the rows, which
 * may be another card. */
static cmill_status download(const row_source *source, row_request wanted, void *to,
                             cmill_error *error) {
    cmill_gpu_memory *memory = source->matrix.gpu_memory;
    cmill_error failure;
    const gpu_waiter waiter = cmill_thread_lease_waiter(&failure);
    gpu_memory *buffer;
    cmill_status status = take_buffer(memory, &buffer, &waiter);
    if (status == CMILL_OK) {
        status = download_through(buffer, &source->matrix, wanted, to, &waiter);
        return_buffer(memory, buffer);
    }
    if (status == CMILL_OK || status == CMILL_CANCELLED) return status;
    return FAIL(error, status == CMILL_ERROR_MEMORY ? status : CMILL_ERROR_IO,
                "cannot read %s from %s: %.700s", source->name, memory->loan->card,
                failure.message);
}

static cmill_status read_floats(const row_source *source, uint64_t first, size_t count, float *to,
                                void *staging, cmill_error *error) {
    (void)staging;
    const row_request request = {.first = first, .count = count, .width = source->columns};
    return download(source, request, to, error);
}

static cmill_status read_halves(const row_source *source, uint64_t first, size_t count,
                                uint16_t *to, cmill_error *error) {
    const row_request request = {
        .first = first, .count = count, .width = source->columns, .keeps_halves = true};
    return download(source, request, to, error);
}

cmill_status cmill_borrowed_rows_adopt(row_source *source, cmill_error *error) {
    const cmill_matrix *matrix = &source->matrix;
    const uint64_t bits =
        (uintptr_t)matrix->data | (uint64_t)matrix->row_stride | (uint64_t)matrix->column_stride;
    if (bits % matrix_element_size(matrix->type) != 0)
        return FAIL_INPUT(error,
                          "%s: in a GPU's memory, the address and the strides must be multiples of "
                          "the element's size",
                          source->name);
    source->read = read_floats;
    source->read_halves = matrix->type == CMILL_F16 ? read_halves : NULL;
    return CMILL_OK;
}

/* Tests that a card gathers rows correctly. The host sees borrowed rows only through that kernel,
 * so no later check could catch it in an error. */
static cmill_status test_card(api_call *call, const gpu_loan *loan) {
    const gpu_waiter waiter = cmill_call_waiter(call, "testing devices");
    return cmill_fail_in(call->error, cmill_gather_self_test(loan->queue, &waiter), loan->card);
}

static cmill_status create(api_call *call, const cmill_gpu_array *array, gpu_loan **loan,
                           cmill_gpu_memory **memory) {
    TRY(cmill_loan_open(call, array, loan));
    REQUIRE_POINTER(memory, call->error);
    TRY(test_card(call, *loan));
    *memory = malloc(sizeof **memory);
    if (!*memory) return FAIL_MEMORY(call->error, "a borrowed array");
    **memory = (cmill_gpu_memory){
        .loan = *loan, .lock = MUTEX_INITIALIZER, .buffer_returned = CONDITION_INITIALIZER};
    return CMILL_OK;
}

cmill_status cmill_gpu_memory_create(cmill_context *context, const cmill_gpu_array *array,
                                     cmill_gpu_memory **memory, cmill_run *run,
                                     cmill_error *error) {
    if (memory) *memory = NULL;
    cmill_gpu_array ours;
    TRY(SIZED_READ(&ours, array, error));
    api_call call;
    cmill_status status = cmill_call_begin(&call, context, run, error);
    if (status != CMILL_OK) {
        if (ours.release) ours.release(ours.user);
        return status;
    }
    gpu_loan *loan;
    status = create(&call, &ours, &loan, memory);
    if (status != CMILL_OK) cmill_loan_close(loan);
    return cmill_call_end(&call, status);
}

void cmill_gpu_memory_destroy(cmill_gpu_memory *memory) {
    if (!memory) return;
    for (size_t i = 0; i < memory->idle_count; i++)
        cmill_queue_free(memory->loan->queue, memory->idle[i]);
    condition_destroy(&memory->buffer_returned);
    mutex_destroy(&memory->lock);
    cmill_loan_close(memory->loan);
    free(memory);
}
