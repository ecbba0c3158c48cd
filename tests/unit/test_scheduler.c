/* Tests the scheduler on CPU threads, the thread pool under it, and nested calls. The work is a
 * stage that only records which steps it has visited. */
#include "support.h"

#include "scheduler/scheduler.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { JOBS = 3, LENGTH = 1001, GRAIN = 8, THREADS = 4 };

typedef struct {
    uint8_t visits[JOBS][LENGTH];
    atomic_int workers, misaligned;
    int workers_to_await; /* no lease goes on until this many workers have started */
    uint64_t collected;
    uint64_t fail_at, last_at; /* the step that fails, or ends the stage; 0 for none */
    unsigned microseconds;     /* the time that each step takes */
} visit_log;

static uint64_t weight_of(const void *state, size_t job) {
    (void)state;
    return job + 1;
}

static cmill_status visit(const void *state, work_lease *lease) {
    visit_log *self = (visit_log *)state;
    bool *counted = lease->scratch;
    if (!*counted) self->workers++;
    *counted = true;
    while (self->workers < self->workers_to_await && cmill_lease_poll(lease) == CMILL_OK)
        usleep(100);
    if (lease->first % GRAIN != 0 || (uintptr_t)lease->scratch % CACHE_LINE != 0)
        self->misaligned++;
    for (uint64_t i = lease->first; i < lease->first + lease->count; i++) {
        self->visits[lease->job][i]++;
        if (self->microseconds) usleep(self->microseconds);
        if (i && i == self->fail_at) return FAIL(lease->error, CMILL_ERROR_IO, "planted");
        if (i && i == self->last_at) lease->is_last = true;
    }
    return CMILL_OK;
}

static cmill_status tally(void *state, const work_lease *lease) {
    /* This takes no lock, so the count is right only if leases are collected one at a time. */
    ((visit_log *)state)->collected += lease->count;
    return CMILL_OK;
}

static cmill_status run_visits(cmill_context *context, visit_log *self, cmill_run *run,
                               cmill_error *error) {
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error));
    const work_stage stage = {.name = "visiting",
                              .unit = "steps",
                              .job_count = JOBS,
                              .length = LENGTH,
                              .grain = GRAIN,
                              .scratch_size = 1000,
                              .shared_size = 1024,
                              .state = self,
                              .weight = weight_of,
                              .work = visit,
                              .collect = tally};
    return cmill_call_end(&call, cmill_stage_run(&call, &stage));
}

/* Asserts that the visited steps form an unbroken run from the start, and that each was visited
 * once. Returns how many there are. */
static uint64_t count_visited(const visit_log *self) {
    uint64_t visited = 0;
    for (size_t i = 0; i < sizeof self->visits; i++) {
        const uint8_t visits = self->visits[i / LENGTH][i % LENGTH];
        assert_true(visits == 0 || (visits == 1 && i == visited));
        visited += visits;
    }
    assert_int_equal(self->misaligned, 0);
    assert_int_equal(self->collected, visited);
    return visited;
}

TEST(every_thread_takes_part_and_leases_are_disjoint) {
    cmill_context *context = make_context(THREADS, 0);
    for (int round = 0; round < 20; round++) {
        visit_log self = {.workers_to_await = THREADS};
        cmill_run run = {.struct_size = sizeof run};
        assert_ok(run_visits(context, &self, &run, &last_error));
        assert_int_equal(count_visited(&self), JOBS * LENGTH);
        assert_int_equal(self.workers, THREADS);
        assert_int_equal(run.done, (1 + 2 + 3) * LENGTH);
    }
    cmill_context_destroy(context);
}

TEST(the_budget_limits_the_workers) {
    cmill_context *context = make_context(THREADS, 3 * KIB);
    visit_log self = {.workers_to_await = 2, .microseconds = 1};
    assert_ok(run_visits(context, &self, NULL, &last_error));
    assert_int_equal(self.workers, 2);
    cmill_context_destroy(context);

    context = make_context(THREADS, 2 * KIB - 1);
    assert_fails(run_visits(context, &self, NULL, &last_error), CMILL_ERROR_BUDGET, "is 2K");
    cmill_context_destroy(context);
}

static _Thread_local int thread_mark;

typedef struct {
    const int *caller; /* the `thread_mark` of the calling thread */
    bool ran_on_another_thread;
} thread_watch;

static bool cancel_and_watch(const cmill_progress *progress, void *user) {
    thread_watch *watch = user;
    if (watch->caller != &thread_mark) watch->ran_on_another_thread = true;
    return cancel_once_started(progress, NULL);
}

TEST(cancellation_comes_from_the_calling_thread_and_leaves_no_gap) {
    cmill_context *context = make_context(THREADS, 0);
    visit_log self = {.microseconds = 3000};
    thread_watch watch = {.caller = &thread_mark};
    cmill_run run = {.struct_size = sizeof run, .progress = cancel_and_watch, .user = &watch};
    assert_fails(run_visits(context, &self, &run, &last_error), CMILL_CANCELLED, "cancelled");
    assert_in_range(count_visited(&self), 1, JOBS * LENGTH - 1);
    assert_false(watch.ran_on_another_thread);
    assert_true(run.done > 0 && run.seconds > 0);
    cmill_context_destroy(context);
}

TEST(a_last_lease_ends_the_stage_after_all_before_it) {
    cmill_context *context = make_context(THREADS, 0);
    visit_log self = {.last_at = 100, .microseconds = 1000};
    assert_ok(run_visits(context, &self, NULL, &last_error));
    assert_in_range(count_visited(&self), 101, JOBS * LENGTH - 1);
    cmill_context_destroy(context);
}

TEST(a_failure_on_any_thread_reaches_the_caller) {
    cmill_context *context = make_context(THREADS, 0);
    for (uint64_t at = 1; at < LENGTH; at += 50) {
        visit_log self = {.workers_to_await = THREADS, .fail_at = at};
        assert_fails(run_visits(context, &self, NULL, &last_error), CMILL_ERROR_IO, "planted");
    }
    cmill_context_destroy(context);
}

typedef struct {
    cmill_context *context;
    visit_log outer, inner;
    cmill_status outer_status, inner_status;
} reentrant_calls;

/* This progress callback makes a second call on the same context. */
static bool call_again(const cmill_progress *progress, void *user) {
    (void)progress;
    reentrant_calls *self = user;
    if (self->inner.collected == 0)
        self->inner_status = run_visits(self->context, &self->inner, NULL, NULL);
    return true;
}

static void *run_reentrant(void *user) {
    reentrant_calls *self = user;
    cmill_run run = {.struct_size = sizeof run, .progress = call_again, .user = self};
    self->outer_status = run_visits(self->context, &self->outer, &run, NULL);
    return NULL;
}

TEST(calls_share_a_context_across_threads_and_from_callbacks) {
    cmill_context *context = make_context(THREADS, 0);
    static reentrant_calls calls[3];
    pthread_t threads[COUNT_OF(calls)];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        calls[i].context = context;
        calls[i].outer.microseconds = 1;
        calls[i].inner.microseconds = 1;
        assert_int_equal(pthread_create(&threads[i], NULL, run_reentrant, &calls[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        pthread_join(threads[i], NULL);
        assert_true(calls[i].outer_status == CMILL_OK && calls[i].inner_status == CMILL_OK);
        assert_int_equal(count_visited(&calls[i].outer) + count_visited(&calls[i].inner),
                         2 * JOBS * LENGTH);
    }
    cmill_context_destroy(context);
}

static cmill_status do_nothing(const void *state, work_lease *lease) {
    (void)state;
    (void)lease;
    return CMILL_OK;
}

static const work_stage idle_stage = {.name = "idling",
                                      .unit = "steps",
                                      .job_count = 1,
                                      .length = LENGTH,
                                      .grain = GRAIN,
                                      .work = do_nothing};

TEST(a_nested_call_has_its_own_statistics_and_hands_back_its_devices) {
    cmill_context *context = make_context(1, 0);
    api_call call, nested;
    assert_ok(cmill_call_begin(&call, context, NULL, &last_error));
    assert_ok(cmill_stage_run(&call, &idle_stage));
    const double started = call.started;

    cmill_call_begin_nested(&nested, &call);
    assert_int_equal(nested.run.done, 0);
    cmill_call_finish_setup(&nested);
    assert_ok(cmill_stage_run(&nested, &idle_stage));
    assert_ok(cmill_stage_run(&nested, &idle_stage));
    nested.devices |= DEVICE_BIT(1);
    nested.run.methods = CMILL_METHOD_SGEMM;
    assert_ok(cmill_call_end_nested(&nested, CMILL_OK));

    assert_int_equal(nested.run.done, 2 * LENGTH);
    assert_int_equal(call.run.done, LENGTH);
    assert_true(call.started == started && call.run.setup_seconds == 0);
    assert_int_equal(call.devices, DEVICE_BIT(CPU_DEVICE) | DEVICE_BIT(1));
    assert_int_equal(call.run.methods, CMILL_METHOD_SGEMM);
    assert_ok(cmill_call_end(&call, CMILL_OK));
    cmill_context_destroy(context);
}

static bool keep_last_report(const cmill_progress *progress, void *user) {
    *(cmill_progress *)user = *progress;
    return true;
}

TEST(the_passes_of_a_series_are_reported_as_one_stage) {
    cmill_context *context = make_context(1, 0);
    cmill_progress last = {0};
    cmill_run run = {.struct_size = sizeof run, .progress = keep_last_report, .user = &last};
    api_call call, pass;
    assert_ok(cmill_call_begin(&call, context, &run, &last_error));
    cmill_series_set_total(&call, (uint64_t)4 * LENGTH);
    cmill_series_skip(&call, LENGTH);
    for (uint64_t i = 0; i < 3; i++) {
        cmill_series_begin_pass(&pass, &call, idle_stage.name);
        assert_ok(cmill_series_end_pass(&pass, LENGTH, cmill_stage_run(&pass, &idle_stage)));
        assert_in_range(last.done, i * LENGTH, (i + 1) * LENGTH);
        assert_int_equal(last.total, 3 * LENGTH);
    }
    assert_ok(cmill_stage_run(&call, &idle_stage));
    assert_int_equal(last.total, LENGTH);
    assert_ok(cmill_call_end(&call, CMILL_OK));
    cmill_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_thread_takes_part_and_leases_are_disjoint),
        cmocka_unit_test(the_budget_limits_the_workers),
        cmocka_unit_test(cancellation_comes_from_the_calling_thread_and_leaves_no_gap),
        cmocka_unit_test(a_last_lease_ends_the_stage_after_all_before_it),
        cmocka_unit_test(a_failure_on_any_thread_reaches_the_caller),
        cmocka_unit_test(calls_share_a_context_across_threads_and_from_callbacks),
        cmocka_unit_test(a_nested_call_has_its_own_statistics_and_hands_back_its_devices),
        cmocka_unit_test(the_passes_of_a_series_are_reported_as_one_stage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
