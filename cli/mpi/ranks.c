/* Keeps the ranks of an MPI job in agreement, even when one fails or is stopped.
 *
 * The ranks exchange heartbeats. A heartbeat is a small non-blocking allreduce, which no rank waits
 * for while it works. It tells how far the job is, whether a rank has failed, and whether all are
 * waiting. Every rank sees the same heartbeats, so they agree on what comes next: an allreduce of
 * data, an exchange of reports, or the end. No rank is then left in a collective operation that
 * another will not join. */
#include "ranks.h"

#include "framework/output.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/signals.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEARTBEAT_SECONDS 0.05
/* After a stop signal, a rank waits this long for the others. A launcher that has lost a rank
 * signals the rest, and Open MPI's kills them a second later. This leaves time to give up on the
 * lost rank and clean up. */
#define GRACE_WHEN_STOPPED 0.5
/* Once the work is done a rank waits longer, since the root rank may be putting the output in
 * place. */
#define GRACE_WHEN_DONE 60.0
/* A wait spins for this long before it starts to sleep, since most waits are short. */
#define BUSY_SECONDS 0.001
#define SLEEP_NANOSECONDS 200000

/* A large allreduce is split into messages, since MPI may copy what it reduces, and that copy is
 * outside the memory budget. */
enum { WORDS_PER_MESSAGE = 1 << 19, MAX_WARNINGS = 16 };

/* These are the words of a heartbeat, each of which is summed over the ranks. The ranks all have
 * the same hash for OPERATION or STAGE if its sum is their number times this rank's hash. */
enum { FAILED, WAITING, OPERATION, WARNINGS, STAGE, DONE, TOTAL, HEARTBEAT_WORDS };

typedef struct {
    int32_t status, signal, checked;
    char host[64];
    cmill_error text; /* a failure, a warning, or the ids of the devices that worked */
} rank_report;

static struct {
    rank_group base;
    invocation *use;
    MPI_Comm host;        /* the ranks on this host */
    rank_report *reports; /* of every rank */

    MPI_Request request; /* the one collective operation that is in flight */
    bool has_heartbeat_in_flight;
    uint64_t sent[HEARTBEAT_WORDS], summed[HEARTBEAT_WORDS];
    double heartbeat_due;

    cmill_progress_fn display; /* the command's own progress callback */
    cmill_progress progress;   /* this rank's latest */
    char stage[80];
    double progress_time;
    cmill_error warnings[MAX_WARNINGS]; /* those not yet sent to the root rank */
    size_t warning_count;
    cmill_error last_passed_on; /* to skip repeats, since similar hosts give the same warnings */

    double stopped_at;       /* when a signal was first noticed, or 0 */
    double grace_seconds;    /* how long after that the other ranks are waited for */
    uint64_t operation_hash; /* a hash of what this rank waits for */
    bool ranks_differ;       /* They are all waiting, but for different operations. */
    bool has_failed;         /* Some rank has failed, or they differ. */
    bool is_abandoned;       /* This rank has given up waiting for the others. */
    bool has_final_failure;
    rank_report final_failure; /* what the job ends with */
} ranks;

static uint64_t stage_hash(void) {
    return mix_bytes(0, ranks.stage, strlen(ranks.stage));
}

/* ---- Waiting ---- */

static bool is_complete(void) {
    int complete;
    MPI_Test(&ranks.request, &complete, MPI_STATUS_IGNORE);
    return complete;
}

/* Waits for the operation in flight. Returns false if it has given up on the other ranks. */
static bool await(bool may_sleep) {
    const double started = monotonic_seconds();
    while (!ranks.is_abandoned && !is_complete()) {
        const double now = monotonic_seconds();
        if (pending_stop_signal() && ranks.stopped_at == 0) ranks.stopped_at = now;
        ranks.is_abandoned = ranks.stopped_at > 0 && now - ranks.stopped_at > ranks.grace_seconds;
        if (may_sleep && now - started > BUSY_SECONDS) sleep_nanoseconds(SLEEP_NANOSECONDS);
    }
    return !ranks.is_abandoned;
}

/* Gathers every rank's report into ranks.reports. Returns false if it has given up on the
 * others. */
static bool exchange_reports(rank_report *own) {
    if (ranks.is_abandoned) return false;
    char host[MPI_MAX_PROCESSOR_NAME];
    int length;
    MPI_Get_processor_name(host, &length);
    snprintf(own->host, sizeof own->host, "%.*s", (int)sizeof own->host - 1, host);
    ranks.reports[ranks.base.rank] = *own;
    MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, ranks.reports, sizeof *own, MPI_BYTE, MPI_COMM_WORLD,
                   &ranks.request);
    return await(true);
}

/* Returns the text of a rank's report, with the rank and its host before it unless it is the
 * root. */
static cmill_error with_sender(uint32_t rank) {
    const rank_report *report = &ranks.reports[rank];
    cmill_error text = report->text;
    if (rank > 0) cmill_error_reword(&text, "rank %u on %s: %s", rank, report->host, text.message);
    return text;
}

/* ---- Heartbeats ---- */

static void send_heartbeat(bool has_failed, bool is_waiting) {
    const uint64_t words[HEARTBEAT_WORDS] = {[FAILED] = has_failed,
                                             [WAITING] = is_waiting,
                                             [OPERATION] = ranks.operation_hash,
                                             [WARNINGS] = ranks.warning_count,
                                             [STAGE] = stage_hash(),
                                             [DONE] = ranks.progress.done,
                                             [TOTAL] = ranks.progress.total};
    memcpy(ranks.sent, words, sizeof words);
    MPI_Iallreduce(ranks.sent, ranks.summed, HEARTBEAT_WORDS, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD,
                   &ranks.request);
    ranks.has_heartbeat_in_flight = true;
    ranks.heartbeat_due = monotonic_seconds() + HEARTBEAT_SECONDS;
}

/* Sends each rank's oldest warning to the root rank, which prints them. */
static void pass_warnings_on(void) {
    rank_report own = {0};
    if (ranks.warning_count > 0) {
        own.text = ranks.warnings[0];
        ranks.warning_count--;
        memmove(ranks.warnings, ranks.warnings + 1, ranks.warning_count * sizeof *ranks.warnings);
    }
    if (!exchange_reports(&own) || ranks.base.rank > 0) return;
    for (uint32_t rank = 1; rank < ranks.base.size; rank++) {
        const char *text = ranks.reports[rank].text.message;
        if (!*text || strcmp(text, ranks.last_passed_on.message) == 0) continue;
        ranks.last_passed_on = ranks.reports[rank].text;
        print_warning(with_sender(rank).message);
    }
}

/* Shows the whole job's progress on the root rank. The sums mean something only while every rank is
 * in the same stage. */
static void show_progress(void) {
    if (ranks.base.rank > 0 || !*ranks.stage ||
        ranks.summed[STAGE] != stage_hash() * ranks.base.size)
        return;
    cmill_progress all = ranks.progress;
    all.done = ranks.summed[DONE];
    all.total = ranks.summed[TOTAL];
    all.seconds += monotonic_seconds() - ranks.progress_time;
    ranks.display(&all, NULL);
}

/* Acts on a heartbeat that has completed, and returns whether all ranks may end their wait. */
static bool handle_heartbeat(void) {
    ranks.has_heartbeat_in_flight = false;
    const bool all_wait = ranks.summed[WAITING] == ranks.base.size;
    ranks.ranks_differ = all_wait && !ranks.summed[FAILED] &&
                         ranks.summed[OPERATION] != ranks.operation_hash * ranks.base.size;
    ranks.has_failed = ranks.summed[FAILED] > 0 || ranks.ranks_differ;
    if (ranks.summed[WARNINGS] > 0) pass_warnings_on();
    if (!ranks.has_failed) show_progress();
    return all_wait && ranks.summed[WARNINGS] == 0;
}

static bool has_ended(void) {
    return ranks.has_failed || ranks.is_abandoned;
}

static bool on_progress(const cmill_progress *progress, void *unused) {
    (void)unused;
    snprintf(ranks.stage, sizeof ranks.stage, "%s", progress->stage);
    ranks.progress = *progress;
    ranks.progress.stage = ranks.stage;
    ranks.progress_time = monotonic_seconds();
    if (!has_ended() && ranks.has_heartbeat_in_flight && is_complete()) handle_heartbeat();
    if (!has_ended() && !ranks.has_heartbeat_in_flight &&
        ranks.progress_time >= ranks.heartbeat_due)
        send_heartbeat(false, false);
    return !has_ended() && !pending_stop_signal();
}

static void on_warning(const char *message, void *unused) {
    (void)unused;
    if (ranks.base.rank == 0)
        print_warning(message);
    else if (ranks.warning_count < MAX_WARNINGS)
        cmill_error_format(&ranks.warnings[ranks.warning_count++], "%s", message);
}

/* Exchanges heartbeats until every rank is waiting, and returns true. Returns false instead if a
 * rank has failed, or has been given up on. */
static bool wait_for_all(bool has_failed, bool fails_on_signal) {
    bool all_wait = false;
    while (!has_ended() && !all_wait) {
        if (!ranks.has_heartbeat_in_flight)
            send_heartbeat(has_failed || (fails_on_signal && pending_stop_signal()), true);
        if (await(true)) all_wait = handle_heartbeat();
    }
    return !has_ended();
}

/* ---- The functions of rank_group ---- */

static cmill_status allreduce(rank_group *self, uint64_t *words, size_t count,
                              reduce_operation operation) {
    ranks.operation_hash = mix_bytes(operation, &count, sizeof count);
    if (!wait_for_all(false, true)) return CMILL_CANCELLED;
    for (size_t done = 0; done < count; done += WORDS_PER_MESSAGE) {
        const int taken = (int)min_u64(WORDS_PER_MESSAGE, count - done);
        if (operation == REDUCE_EXCLUSIVE_SCAN)
            MPI_Iexscan(MPI_IN_PLACE, words + done, taken, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD,
                        &ranks.request);
        else
            MPI_Iallreduce(MPI_IN_PLACE, words + done, taken, MPI_UINT64_T,
                           operation == REDUCE_SUM ? MPI_SUM : MPI_MIN, MPI_COMM_WORLD,
                           &ranks.request);
        if (!await(false)) return CMILL_CANCELLED;
    }
    /* MPI leaves the first rank's result of an exclusive scan undefined. */
    if (operation == REDUCE_EXCLUSIVE_SCAN && self->rank == 0 && count > 0)
        memset(words, 0, count * sizeof *words);
    return CMILL_OK;
}

/* Returns the ids of the devices that worked on this rank, each followed by a comma. */
static cmill_error list_devices(const cmill_run *run) {
    cmill_error ids = {0};
    for (uint32_t device = 0; device < MAX_DEVICES; device++)
        if (run->devices & DEVICE_BIT(device))
            cmill_error_format(&ids, "%s%s,", ids.message, describe_device(ranks.use, device).id);
    return ids;
}

/* Combines the ranks' reports into the job's list of devices and its level of checking. */
static void merge_run_stats(cmill_run *run) {
    char *all = ranks.use->rank_devices;
    all[0] = '\0';
    for (const rank_report *report = ranks.reports; report < ranks.reports + ranks.base.size;
         report++) {
        if (report->checked > run->checked) run->checked = report->checked;
        const char *id = report->text.message;
        for (const char *end = strchr(id, ','); end; end = strchr(id, ',')) {
            char item[32];
            snprintf(item, sizeof item, "%.*s,", (int)(end - id), id);
            const size_t used = strlen(all);
            if (!strstr(all, item) && used + strlen(item) < sizeof ranks.use->rank_devices)
                memcpy(all + used, item, strlen(item) + 1);
            id = end + 1;
        }
    }
}

/* Chooses the failure that the job reports, which is that of the lowest rank that failed by itself.
 * If no rank did, the ranks differed or a signal stopped the job. */
static void choose_failure(void) {
    if (ranks.ranks_differ)
        ranks.final_failure.status = FAIL_INPUT(&ranks.final_failure.text, RANKS_DIFFER);
    for (uint32_t rank = ranks.base.size; rank-- > 0;) {
        const rank_report *report = &ranks.reports[rank];
        if (report->signal) note_stop_signal(report->signal);
        if (report->status == CMILL_OK || report->status == CMILL_CANCELLED) continue;
        ranks.final_failure.status = report->status;
        ranks.final_failure.text = with_sender(rank);
    }
}

static cmill_status merge_status(rank_group *self, cmill_status status, cmill_run *run,
                                 cmill_error *error) {
    (void)self;
    if (!ranks.has_final_failure) {
        ranks.operation_hash = 0;
        const bool all_succeeded = wait_for_all(status != CMILL_OK, false);
        rank_report own = {
            .status = status, .signal = pending_stop_signal(), .checked = run->checked};
        if (status != CMILL_CANCELLED) own.text = status == CMILL_OK ? list_devices(run) : *error;
        const bool has_reports = exchange_reports(&own);
        if (has_reports && all_succeeded) {
            ranks.grace_seconds = GRACE_WHEN_DONE;
            if (ranks.use) merge_run_stats(run);
            return CMILL_OK;
        }
        ranks.has_final_failure = true;
        ranks.final_failure = own;
        if (status == CMILL_OK) ranks.final_failure.status = CMILL_CANCELLED;
        if (has_reports) choose_failure();
    }
    *error = ranks.final_failure.text;
    return ranks.final_failure.status;
}

rank_group *ranks_start(void) {
    int provided, rank, size, neighbours;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &ranks.host);
    MPI_Comm_size(ranks.host, &neighbours);
    ranks.base = (rank_group){.rank = (uint32_t)rank,
                              .size = (uint32_t)size,
                              .neighbours = (uint32_t)neighbours,
                              .allreduce = allreduce,
                              .merge_status = merge_status};
    ranks.grace_seconds = GRACE_WHEN_STOPPED;
    ranks.reports = calloc((size_t)size, sizeof *ranks.reports);
    if (!ranks.reports) MPI_Abort(MPI_COMM_WORLD, EXIT_FAULT);
    return &ranks.base;
}

void ranks_attach(invocation *use) {
    ranks.use = use;
    ranks.display = use->run.progress;
    use->run.progress = on_progress;
    use->settings.warn = on_warning;
}

host_place ranks_place(uint64_t signature) {
    MPI_Comm alike;
    int index, count;
    MPI_Comm_split(ranks.host, (int)(signature & INT32_MAX), (int)ranks.base.rank, &alike);
    MPI_Comm_rank(alike, &index);
    MPI_Comm_size(alike, &count);
    MPI_Comm_free(&alike);
    return (host_place){(uint32_t)index, (uint32_t)count};
}

void ranks_leave(void) {
    /* The launcher kills every rank as soon as one exits, so the others give the root rank time to
     * delete its files. */
    if (ranks.is_abandoned && ranks.base.rank > 0) sleep_nanoseconds(5000000000);
    if (ranks.is_abandoned) return;
    MPI_Comm_free(&ranks.host);
    MPI_Finalize();
    free(ranks.reports);
}
