/* The ranks keep in touch by pulses: one small sum after another, which none waits for while it
 * works. A pulse tells how far the job is, whether a rank has failed, and whether all are waiting.
 * Every rank sees the same pulses, so they agree on what comes next: data to combine, reports to
 * exchange, or the end. No rank is then left in a collective that another will not join. */
#include "ranks.h"

#include "framework/output.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/signals.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PULSE_SECONDS 0.05
/* A launcher that has lost a rank asks the others to stop, and Open MPI's kills them a second
 * later. That is time enough to give up on the lost one and clean up. */
#define PATIENCE_WHEN_STOPPED 0.5
/* Once the work is done, the leader may be putting the output in place. */
#define PATIENCE_WHEN_DONE 60.0
/* Of waiting for a pulse: first without sleeping, as most waits are short. */
#define BUSY_SECONDS 0.001
#define NAP_NANOSECONDS 200000

/* MPI may copy what it combines, and that is outside the memory budget. */
enum { WORDS_PER_MESSAGE = 1 << 19, MAX_WARNINGS = 16 };

enum { FAILED, WAITING, PURPOSE, WARNINGS, STAGE, DONE, TOTAL, PULSE_WORDS };

typedef struct {
    int32_t status, signal, checked;
    char host[64];
    cmill_error text; /* a failure, a warning, or the ids of the devices that worked */
} rank_report;

static struct {
    rank_group base;
    invocation *use;
    MPI_Comm host;
    rank_report *reports; /* of every rank */

    MPI_Request request;
    bool is_pulsing;
    uint64_t sent[PULSE_WORDS], summed[PULSE_WORDS];
    double pulse_due;

    cmill_progress_fn display;
    cmill_progress progress; /* this rank's latest */
    char stage[80];
    double progress_time;
    cmill_error warnings[MAX_WARNINGS];
    size_t warning_count;
    cmill_error last_passed_on; /* nodes of one kind tend to say the same */

    double stopped_at; /* when a signal was first noticed, or 0 */
    double patience;
    uint64_t purpose; /* a hash of what this rank waits for */
    bool are_at_odds, has_failed, is_abandoned, has_verdict;
    rank_report verdict;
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

/* False if the other ranks have been given up on. */
static bool await(bool may_nap) {
    for (const double started = monotonic_seconds(); !ranks.is_abandoned && !is_complete();) {
        const double now = monotonic_seconds();
        if (pending_stop_signal() && ranks.stopped_at == 0) ranks.stopped_at = now;
        ranks.is_abandoned = ranks.stopped_at > 0 && now - ranks.stopped_at > ranks.patience;
        if (may_nap && now - started > BUSY_SECONDS) sleep_nanoseconds(NAP_NANOSECONDS);
    }
    return !ranks.is_abandoned;
}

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

static cmill_error with_sender(uint32_t rank) {
    const rank_report *report = &ranks.reports[rank];
    cmill_error text = report->text;
    if (rank > 0) cmill_error_reword(&text, "rank %u on %s: %s", rank, report->host, text.message);
    return text;
}

/* ---- Pulses ---- */

static void send_pulse(bool has_failed, bool is_waiting) {
    const uint64_t words[PULSE_WORDS] = {
        [FAILED] = has_failed,         [WAITING] = is_waiting,
        [PURPOSE] = ranks.purpose,     [WARNINGS] = ranks.warning_count,
        [STAGE] = stage_hash(),        [DONE] = ranks.progress.done,
        [TOTAL] = ranks.progress.total};
    memcpy(ranks.sent, words, sizeof words);
    MPI_Iallreduce(ranks.sent, ranks.summed, PULSE_WORDS, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD,
                   &ranks.request);
    ranks.is_pulsing = true;
    ranks.pulse_due = monotonic_seconds() + PULSE_SECONDS;
}

static void pass_warnings_on(void) {
    rank_report own = {0};
    if (ranks.warning_count > 0) {
        own.text = ranks.warnings[0];
        memmove(ranks.warnings, ranks.warnings + 1, --ranks.warning_count * sizeof *ranks.warnings);
    }
    if (!exchange_reports(&own) || ranks.base.rank > 0) return;
    for (uint32_t rank = 1; rank < ranks.base.size; rank++) {
        const char *text = ranks.reports[rank].text.message;
        if (!*text || strcmp(text, ranks.last_passed_on.message) == 0) continue;
        ranks.last_passed_on = ranks.reports[rank].text;
        print_warning(with_sender(rank).message);
    }
}

/* Only a sum over ranks that are all in the stage in hand means anything. */
static void show_progress(void) {
    if (ranks.base.rank > 0 || !*ranks.stage ||
        ranks.summed[STAGE] != stage_hash() * ranks.base.size)
        return;
    cmill_progress all = ranks.progress;
    all.done = ranks.summed[DONE], all.total = ranks.summed[TOTAL];
    all.seconds += monotonic_seconds() - ranks.progress_time;
    ranks.display(&all, NULL);
}

/* Acts on the pulse that has come back, and returns whether all ranks may go on from their wait. */
static bool take_pulse(void) {
    ranks.is_pulsing = false;
    const bool all_wait = ranks.summed[WAITING] == ranks.base.size;
    ranks.are_at_odds = all_wait && !ranks.summed[FAILED] &&
                        ranks.summed[PURPOSE] != ranks.purpose * ranks.base.size;
    ranks.has_failed = ranks.summed[FAILED] > 0 || ranks.are_at_odds;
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
    if (!has_ended() && ranks.is_pulsing && is_complete()) take_pulse();
    if (!has_ended() && !ranks.is_pulsing && ranks.progress_time >= ranks.pulse_due)
        send_pulse(false, false);
    return !has_ended() && !pending_stop_signal();
}

static void on_warning(const char *message, void *unused) {
    (void)unused;
    if (ranks.base.rank == 0)
        print_warning(message);
    else if (ranks.warning_count < MAX_WARNINGS)
        cmill_error_format(&ranks.warnings[ranks.warning_count++], "%s", message);
}

/* Until all ranks wait, which gives true, or one has failed. */
static bool wait_for_all(bool has_failed, bool fails_on_signal) {
    for (bool all_wait = false; !has_ended() && !all_wait;) {
        if (!ranks.is_pulsing)
            send_pulse(has_failed || (fails_on_signal && pending_stop_signal()), true);
        all_wait = await(true) && take_pulse();
    }
    return !has_ended();
}

/* ---- The team ---- */

static cmill_status allreduce(rank_group *self, uint64_t *words, size_t count,
                              reduce_operation operation) {
    ranks.purpose = mix_bytes(operation, &count, sizeof count);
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
    if (operation == REDUCE_EXCLUSIVE_SCAN && self->rank == 0 && count > 0)
        memset(words, 0, count * sizeof *words);
    return CMILL_OK;
}

/* Each id is followed by a comma. */
static cmill_error list_devices(const cmill_run *run) {
    cmill_error ids = {0};
    for (uint32_t device = 0; device < MAX_DEVICES; device++)
        if (run->devices & DEVICE_BIT(device))
            cmill_error_format(&ids, "%s%s,", ids.message, describe_device(ranks.use, device).id);
    return ids;
}

static void merge_accounts(cmill_run *run) {
    char *all = ranks.use->rank_devices;
    all[0] = '\0';
    for (const rank_report *report = ranks.reports; report < ranks.reports + ranks.base.size;
         report++) {
        if (report->checked > run->checked) run->checked = report->checked;
        for (const char *id = report->text.message, *end; (end = strchr(id, ',')); id = end + 1) {
            char item[32];
            snprintf(item, sizeof item, "%.*s,", (int)(end - id), id);
            const size_t used = strlen(all);
            if (!strstr(all, item) && used + strlen(item) < sizeof ranks.use->rank_devices)
                memcpy(all + used, item, strlen(item) + 1);
        }
    }
}

/* The lowest rank with a fault of its own speaks for all. Without one, a signal stopped the job. */
static void choose_verdict(void) {
    if (ranks.are_at_odds) ranks.verdict.status = FAIL_INPUT(&ranks.verdict.text, RANKS_DIFFER);
    for (uint32_t rank = ranks.base.size; rank-- > 0;) {
        const rank_report *report = &ranks.reports[rank];
        if (report->signal) note_stop_signal(report->signal);
        if (report->status == CMILL_OK || report->status == CMILL_CANCELLED) continue;
        ranks.verdict.status = report->status;
        ranks.verdict.text = with_sender(rank);
    }
}

static cmill_status merge_status(rank_group *self, cmill_status status, cmill_run *run,
                                 cmill_error *error) {
    (void)self;
    if (!ranks.has_verdict) {
        ranks.purpose = 0;
        const bool is_sound = wait_for_all(status != CMILL_OK, false);
        rank_report own = {status, pending_stop_signal(), .checked = run->checked};
        if (status != CMILL_CANCELLED) own.text = status == CMILL_OK ? list_devices(run) : *error;
        const bool is_heard = exchange_reports(&own);
        if (is_heard && is_sound) {
            ranks.patience = PATIENCE_WHEN_DONE;
            if (ranks.use) merge_accounts(run);
            return CMILL_OK;
        }
        ranks.has_verdict = true;
        ranks.verdict = own;
        if (status == CMILL_OK) ranks.verdict.status = CMILL_CANCELLED;
        if (is_heard) choose_verdict();
    }
    *error = ranks.verdict.text;
    return ranks.verdict.status;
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
    ranks.patience = PATIENCE_WHEN_STOPPED;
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
    /* The launcher kills all as soon as one exits, and the leader has files to delete. */
    if (ranks.is_abandoned && ranks.base.rank > 0) sleep_nanoseconds(5000000000);
    if (ranks.is_abandoned) return;
    MPI_Comm_free(&ranks.host);
    MPI_Finalize();
    free(ranks.reports);
}
