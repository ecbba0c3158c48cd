/* Borrows an array on a GPU from another library, and gives it back. */
#include "call/loan.h"

#include "os/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Closing a loan waits up to this long for the card, so that the array is normally released on the
 * borrower's thread and not on the queue's. */
#define CLOSING_SECONDS 1.0

static void release_array(const cmill_gpu_array *array) {
    if (array->release) array->release(array->user);
}

static void drop_reference(void *state) {
    gpu_loan *loan = state;
    if (atomic_fetch_sub(&loan->holders, 1) > 1) return;
    release_array(&loan->array);
    free(loan);
}

static cmill_status find_backend(const char *name, size_t *backend, cmill_error *error) {
    if (!name) return FAIL_INPUT(error, "the array's backend must not be NULL");
    for (*backend = 0; *backend < BACKEND_COUNT; ++*backend) {
        const gpu_backend *each = cmill_gpu_backends[*backend];
        if (strcmp(each->name, name) != 0) continue;
        if (each->why_absent)
            return FAIL_INPUT(error, "the array is on a GPU, but %s", each->why_absent);
        if (each->borrow) return CMILL_OK;
    }
    return FAIL_INPUT(error, "arrays of back end " QUOTED_FORMAT " cannot be borrowed; give cuda",
                      name);
}

/* Finds the number that the context has for the card on which the array lies. */
static cmill_status find_card(api_call *call, const cmill_gpu_array *array, uint32_t *device) {
    gpu_registry *registry = call->context->registry;
    device_selection selection = {.count = 1, .names = {{.ordinal = EVERY_ORDINAL}}};
    size_t *backend = &selection.names[0].backend;
    TRY(find_backend(array->backend, backend, call->error));
    if (array->stream && array->stream == cmill_gpu_backends[*backend]->per_thread_queue)
        return FAIL_INPUT(call->error, "the array's stream is the per-thread one; have another "
                                       "stream wait for that, and give the other");
    const gpu_waiter waiter = cmill_call_waiter(call, "finding devices");
    TRY(cmill_registry_discover(registry, &selection, &waiter));
    for (*device = 1; *device < cmill_registry_count(registry); ++*device) {
        const registry_entry *entry = cmill_registry_entry(registry, *device);
        if (entry->backend == *backend && entry->info->runtime_order == array->runtime_order)
            return CMILL_OK;
    }
    const char *trouble = cmill_registry_trouble(registry, *backend, NULL);
    return FAIL_INPUT(call->error, "the array is on %s's card %" PRIu32 ", which is absent: %s",
                      array->backend, array->runtime_order,
                      trouble ? trouble : "there are not so many");
}

static cmill_status borrow(api_call *call, gpu_loan *loan, uint32_t device) {
    TRY(cmill_registry_open(call->context->registry, device, &loan->queue, call->error));
    const gpu_waiter waiter = cmill_call_waiter(call, "waiting for the array");
    const memory_loan terms = {.foreign = {loan->array.data, loan->array.stream},
                               .on_return = drop_reference,
                               .state = loan};
    loan->holders++; /* The queue drops this reference when it has finished with the memory. */
    return cmill_queue_borrow(loan->queue, terms, &loan->buffer, &waiter);
}

cmill_status cmill_loan_open(api_call *call, const cmill_gpu_array *array, gpu_loan **loan) {
    gpu_loan *made = malloc(sizeof *made);
    *loan = made;
    if (!made) {
        release_array(array);
        return FAIL_MEMORY(call->error, "a borrowed array");
    }
    *made = (gpu_loan){.holders = 1, .array = *array};
    if (!array->data) return FAIL_INPUT(call->error, "the array's data must not be NULL");
    uint32_t device;
    TRY(find_card(call, array, &device));
    snprintf(made->card, sizeof made->card, "%s",
             cmill_registry_entry(call->context->registry, device)->id);
    return cmill_fail_in(call->error, borrow(call, made, device), made->card);
}

static cmill_status give_up_at(void *deadline) {
    return monotonic_seconds() < *(const double *)deadline ? CMILL_OK : CMILL_CANCELLED;
}

void cmill_loan_close(gpu_loan *loan) {
    if (!loan) return;
    if (loan->queue) {
        double deadline = monotonic_seconds() + CLOSING_SECONDS;
        cmill_queue_free(loan->queue, loan->buffer);
        cmill_queue_wait(loan->queue, cmill_queue_fence(loan->queue),
                         &(gpu_waiter){.poll = give_up_at, .state = &deadline});
        cmill_queue_release(loan->queue);
    }
    drop_reference(loan);
}
