/* Fuzzes the reader of the Stratum messages that an Ergo pool sends. */
#include "mine/ergo/stratum.h"

#include "fuzz.h"

typedef struct {
    stratum_session session;
    uint64_t digest; /* of the events so far */
} transcript;

static cmill_status record_event(void *state, const stratum_event *event, cmill_error *error) {
    transcript *self = state;
    const ergo_work *job = &self->session.job;
    self->digest =
        31 * self->digest + event->kind + event->id + (event->text ? strlen(event->text) : 0);
    self->digest += event->line_size + event->port + event->wait_seconds;
    expect(event->port <= UINT16_MAX && event->line_size <= MAX_STRATUM_LINE);
    if (event->kind != STRATUM_JOB) return CMILL_OK;
    const uint64_t free_bits = job->nonces.last - job->nonces.first;
    expect(self->session.is_authorized && !u256_is_zero(u256_load_be(job->target)));
    expect(free_bits >= 0xff && !(free_bits & (free_bits + 1)) && !(job->nonces.first & free_bits));
    return stratum_submit(&self->session, FIRST_SHARE_ID, job, job->nonces.last, error);
}

static uint64_t feed(const char *bytes, size_t size, size_t piece) {
    static transcript record;
    const pool_login login = {"user", "x", size % 2, size % 3};
    cmill_error error;
    record.digest = 0;
    cmill_status status = stratum_begin(&record.session, &login, record_event, &record, &error);
    for (size_t at = 0; at < size && status == CMILL_OK; at += piece)
        status = stratum_feed(&record.session, bytes + at, min_u64(piece, size - at), &error);
    return record.digest + (uint64_t)status;
}

/* How the bytes are split makes no difference. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    expect(feed((const char *)data, size, size) == feed((const char *)data, size, 7));
    return 0;
}
