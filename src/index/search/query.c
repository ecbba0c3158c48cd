/* Loads a query, has a method answer it, and shares that method's larger steps among threads. */
#include "index/search/query.h"

#include <math.h>
#include <stdatomic.h>

/* ---- Threads ---- */

/* A step gets another thread for each this much work. It takes about a tenth of a millisecond, so
 * that waking the thread costs little in comparison. */
#define WORK_PER_THREAD 0x1p23

/* These are the queries that the whole process is answering. When there are enough to keep the
 * cores busy, as in a server, sharing one among threads would only waste time. */
static atomic_size_t running_queries;

size_t cmill_query_threads_for(const search_query *query, double work) {
    const size_t share = query->plan->all_threads / max_u64(atomic_load(&running_queries), 1);
    return (size_t)fmax(1,
                        fmin((double)min_u64(query->plan->threads, share), work / WORK_PER_THREAD));
}

typedef struct {
    const search_query *query;
    query_task *task;
    const void *state;
    size_t count, per_turn;
    atomic_size_t next;
    atomic_bool is_cancelled;
} shared_step;

static void take_turns(void *state, uint32_t thread) {
    shared_step *step = state;
    while (!atomic_load(&step->is_cancelled)) {
        const size_t first = atomic_fetch_add(&step->next, step->per_turn);
        if (first >= step->count) return;
        const size_t end = min_u64(first + step->per_turn, step->count);
        if (step->task(step->state, &step->query->threads[thread], first, end) != CMILL_OK)
            atomic_store(&step->is_cancelled, true);
    }
}

cmill_status cmill_query_share(const search_query *query, size_t threads, query_task *task,
                               const void *state, size_t count) {
    threads = min_u64(threads, count);
    if (threads <= 1) return task(state, query->threads, 0, count);

    /* Several turns for each thread even out those that start late or meet long documents. */
    enum { TURNS_PER_THREAD = 8 };
    shared_step step = {.query = query,
                        .task = task,
                        .state = state,
                        .count = count,
                        .per_turn = divide_up(count, TURNS_PER_THREAD * threads)};
    help_request help = {.task = take_turns, .state = &step, .wanted = (uint32_t)threads - 1};
    cmill_pool_ask(query->plan->pool, &help);
    take_turns(&step, 0);
    /* This thread may be the one that reports progress, through which the others are cancelled. */
    while (!cmill_pool_finish(query->plan->pool, &help, POLL_SECONDS))
        (void)cmill_lease_poll(&query->threads->lease);
    return atomic_load(&step.is_cancelled) ? CMILL_CANCELLED : CMILL_OK;
}

/* ---- A query from start to end ---- */

typedef struct {
    search_query query;
    float *rows; /* one panel's tokens, as they are read */
    void *staging;
    uint8_t *workspaces;
    uint64_t workspace_size;
    shortlist best;
} query_memory;

static uint64_t lay_out(query_memory *self, uint8_t *base, const search_plan *plan,
                        const search_method *method) {
    const size_t panel = plan->kernel->panel_tokens, row_size = plan->corpus->width * sizeof(float);
    carver memory = {base, 0};
    self->rows = carve(&memory, panel * row_size);
    self->staging = carve(&memory, panel * plan->rows->staging_row_size);
    self->query.panels = carve(&memory, round_up(plan->longest, panel) * row_size);
    self->query.threads = carve(&memory, plan->threads * sizeof(query_thread));
    self->query.scratch = carve(&memory, method->scratch_size(plan));
    self->best = (shortlist){carve(&memory, plan->top_k * sizeof(scored_id)), 0, plan->top_k};
    self->workspace_size = round_up(method->workspace_size(plan), CACHE_LINE);
    self->workspaces = carve(&memory, plan->threads * self->workspace_size);
    return memory.size;
}

uint64_t cmill_query_scratch_size(const search_plan *plan, const search_method *method) {
    query_memory unused;
    return lay_out(&unused, NULL, plan, method);
}

static void prepare_threads(const query_memory *self, const work_lease *lease) {
    for (size_t i = 0; i < self->query.plan->threads; i++) {
        query_thread *thread = &self->query.threads[i];
        *thread = (query_thread){*lease, 0, self->workspaces + i * self->workspace_size};
        if (i > 0) thread->lease.on_calling_thread = false;
    }
}

static cmill_status load_panels(const query_memory *self, uint64_t first) {
    const search_query *query = &self->query;
    const size_t panel = query->plan->kernel->panel_tokens, width = query->corpus->width;
    for (size_t done = 0; done < query->count; done += panel) {
        const size_t taken = min_u64(panel, query->count - done);
        TRY(cmill_row_source_read(query->plan->rows, first + done, taken, self->rows, self->staging,
                                  query->threads->lease.error));
        memset(self->rows + taken * width, 0, (panel - taken) * width * sizeof(float));
        float *to = query->panels + done * width;
        for (size_t i = 0; i < width; i++)
            for (size_t token = 0; token < panel; token++)
                to[i * panel + token] = self->rows[token * width + i];
        TRY(count_work(query->threads, panel * CACHE_MISS_WORK));
    }
    return CMILL_OK;
}

cmill_status cmill_answer_query(const search_plan *plan, const search_method *method,
                                uint64_t first, size_t count, cmill_plaid_hit *hits,
                                const work_lease *lease) {
    TRY(cmill_lease_poll(lease));
    query_memory self = {.query = {.plan = plan, .corpus = plan->corpus, .count = count}};
    lay_out(&self, lease->scratch, plan, method);
    if (count > 0) {
        prepare_threads(&self, lease);
        TRY(load_panels(&self, first));
        atomic_fetch_add(&running_queries, 1);
        const cmill_status status = method->run(&self.query, &self.best);
        atomic_fetch_sub(&running_queries, 1);
        TRY(status);
    }
    cmill_sort_best_first(self.best.items, self.best.count);
    for (size_t i = 0; i < self.best.count; i++)
        hits[i] = (cmill_plaid_hit){self.best.items[i].id, self.best.items[i].score};
    for (size_t i = self.best.count; i < plan->top_k; i++)
        hits[i] = (cmill_plaid_hit){-1, -INFINITY};
    return CMILL_OK;
}
