/* Cuts a GPU's lease into parts, which the GPU's worker and its helper threads take from a shared
 * counter. */
#include "scheduler/host_threads.h"

#include <stdatomic.h>

static uint64_t scratch_size(const gpu_session *session) {
    return round_up(max_u64(session->stage->scratch_size, 1), CACHE_LINE);
}

cmill_status cmill_session_add_helpers(gpu_session *session, uint64_t min_part, uint64_t *held) {
    const cmill_context *context = session->context;
    /* The helpers' scratch may take a quarter of what is left of the budget. */
    const uint64_t room = (context->budget - min_u64(context->budget, *held)) / 4;
    const uint64_t threads = min_u64(context->threads, divide_up(session->stage->length, min_part));
    const uint64_t helpers = min_u64(threads - 1, room / scratch_size(session));
    if (helpers == 0) return CMILL_OK;
    if (!cmill_pages_allocate(&session->helper_scratch, helpers * scratch_size(session), false))
        return FAIL_MEMORY(session->waiter.error, "working buffers");
    session->helpers = (uint32_t)helpers;
    *held += helpers * scratch_size(session);
    return CMILL_OK;
}

typedef struct {
    const gpu_session *session;
    const work_lease *lease;
    uint64_t part_size;
    lease_task *task;
    const void *state;
    _Atomic uint64_t taken; /* steps that have been handed out */

    os_mutex lock; /* guards the two members below, and the lease's error */
    cmill_status status;
    uint64_t failure_order; /* the failure for which this is lowest is reported */
} shared_lease;

static void note_failure(shared_lease *self, const work_lease *part, cmill_status status) {
    const uint64_t order = status == CMILL_CANCELLED ? UINT64_MAX : part->first;
    self->taken = self->lease->count; /* No more parts are handed out. */
    mutex_lock(&self->lock);
    if (self->status == CMILL_OK || order < self->failure_order) {
        self->status = status;
        self->failure_order = order;
        *self->lease->error = *part->error;
    }
    mutex_unlock(&self->lock);
}

/* Takes parts and does them until none is left. Helper 0 is the GPU's own worker. */
static void take_parts(void *state, uint32_t helper) {
    shared_lease *self = state;
    const work_lease *lease = self->lease;
    cmill_error error = {.message = ""};
    work_lease part = *lease;
    part.error = &error;
    if (helper > 0)
        part.scratch =
            self->session->helper_scratch.data + (helper - 1) * scratch_size(self->session);
    for (;;) {
        const uint64_t offset = atomic_fetch_add(&self->taken, self->part_size);
        if (offset >= lease->count) return;
        part.first = lease->first + offset;
        part.count = min_u64(self->part_size, lease->count - offset);
        const work_lease *outer = cmill_set_thread_lease(&part);
        const cmill_status status = self->task(self->state, &part);
        cmill_set_thread_lease(outer);
        if (status != CMILL_OK) note_failure(self, &part, status);
    }
}

cmill_status cmill_session_share_out(const gpu_session *session, const work_lease *lease,
                                     uint64_t part_size, lease_task *task, const void *state) {
    shared_lease self = {.session = session,
                         .lease = lease,
                         .part_size = part_size,
                         .task = task,
                         .state = state,
                         .lock = MUTEX_INITIALIZER};
    const uint64_t parts = divide_up(lease->count, part_size);
    help_request help = {.task = take_parts,
                         .state = &self,
                         .wanted = (uint32_t)min_u64(session->helpers, parts - 1)};
    cmill_pool_ask(session->context->pool, &help);
    take_parts(&self, 0);
    while (!cmill_pool_finish(session->context->pool, &help, POLL_SECONDS)) continue;
    mutex_destroy(&self.lock);
    return self.status;
}
