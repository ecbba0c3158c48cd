/* Polls an Ergo node for candidates, and submits solutions to it. */
#include "mine/ergo/node.h"

#include "mine/events.h"
#include "mine/miner_channel.h"
#include "net/http.h"
#include "net/secrets.h"
#include "os/clock.h"

#include <math.h>
#include <string.h>

/* A node does not announce a new candidate, so it is polled this often. */
#define POLL_SECONDS 0.1
/* Hashing goes on this long while the node does not answer. */
#define CANDIDATE_LIFE_SECONDS 60.0

cmill_status node_open(ergo_node *self, const char *url, const char *api_key, cmill_error *error) {
    TRY(parse_url(&self->url, "--node", url, URL_WEB, error));
    if (api_key) {
        const int length =
            snprintf(self->key_header, sizeof self->key_header, "api_key: %s", api_key);
        if (strpbrk(api_key, "\r\n") || (size_t)length >= sizeof self->key_header)
            return FAIL_INPUT(error, "--api-key is not one line of at most 240 bytes");
    }
    TRY(miner_open_channel(self->dispatcher->miner, &self->http, &self->url, error));
    if (api_key) channel_keep_secret(&self->http, api_key);
    return CMILL_OK;
}

static cmill_status call(ergo_node *self, http_request request, http_reply *reply,
                         cmill_error *error) {
    request.header = *self->key_header ? self->key_header : NULL;
    return http_call(&self->http, request, reply, error);
}

static cmill_status read_candidate(const http_reply *reply, ergo_work *job, cmill_error *error) {
    if (http_require_json(reply, error) != CMILL_OK)
        return FAIL_SERVER(error, "%s%s", error->message,
                           reply->status == HTTP_NOT_FOUND
                               ? "; is it an Ergo node, with mining = true in its settings?"
                               : "");
    if (!json_object_get(reply->json, "h") && json_object_get(reply->json, "height"))
        return FAIL_SERVER(error, "its candidate is that of a stratum proxy, not of a node; give "
                                  "the proxy's pool as --pool");
    *job = (ergo_work){.nonces = {0, UINT64_MAX}};
    uint64_t height;
    u256 target;
    if (!json_read_hex(json_object_get(reply->json, "msg"), job->msg, sizeof job->msg))
        return FAIL_SERVER(error, "its candidate has no message of 32 bytes");
    if (!json_read_whole(json_object_get(reply->json, "h"), UINT32_MAX, &height))
        return FAIL_SERVER(error,
                           "its candidate has no height, which Autolykos v2 needs; is it in sync?");
    if (!json_read_wide(json_object_get(reply->json, "b"), &target) || u256_is_zero(target))
        return FAIL_SERVER(error, "its candidate has no target above zero and below 2^256");
    job->height = (uint32_t)height;
    u256_store_be(job->target, target);
    return CMILL_OK;
}

static void post_candidate(ergo_node *self, const ergo_work *job) {
    ergo_dispatcher *dispatcher = self->dispatcher;
    const bool is_first = !dispatcher->has_height;
    if (self->has_answered) self->has_previous = false;
    if (dispatcher->has_height && memcmp(job->msg, dispatcher->job.msg, sizeof job->msg) != 0) {
        self->has_previous = !self->has_answered && job->height == dispatcher->job.height;
        memcpy(self->previous_msg, dispatcher->job.msg, sizeof self->previous_msg);
    }
    self->has_answered = false;
    self->last_candidate = monotonic_seconds();
    note_server_up(dispatcher->miner, self->url.name);
    dispatcher_set_job(dispatcher, job, false);
    if (is_first) self->has_find = dispatcher_recall_find(dispatcher, &self->find);
}

static cmill_status fetch_candidate(ergo_node *self, cmill_error *error) {
    miner *owner = self->dispatcher->miner;
    http_reply reply;
    const double asked = monotonic_seconds();
    TRY(call(self, (http_request){.path = "/mining/candidate", .grace_seconds = 0.5}, &reply,
             error));
    owner->latency = monotonic_seconds() - asked;
    ergo_work job;
    cmill_status status = read_candidate(&reply, &job, error);
    if (status == CMILL_OK) status = dispatcher_check_room(self->dispatcher, job.height, error);
    const bool wants_key = reply.status == HTTP_FORBIDDEN && http_error_message(&reply);
    json_decref(reply.json);
    if (status == CMILL_OK) post_candidate(self, &job);
    /* A key that has worked is tried again. */
    if (wants_key && self->last_candidate == 0 && owner->restarts_in_a_row == 0)
        miner_check(owner,
                    FAIL_SERVER(error, "%s: %s; check --api-key", self->url.name, error->message),
                    error);
    return status;
}

/* Returns whether the find is for a candidate that the node still has. A nonce for anything else
 * could make the node drop its candidates. */
static bool is_for_candidate(const ergo_node *self, const ergo_find *find) {
    return memcmp(find->job.msg, self->dispatcher->job.msg, sizeof find->job.msg) == 0 ||
           (self->has_previous &&
            memcmp(find->job.msg, self->previous_msg, sizeof find->job.msg) == 0);
}

/* Makes self->find the next find that is worth sending, and returns whether there is one. */
static bool choose_find(ergo_node *self) {
    for (;;) {
        if (!self->has_find) self->has_find = dispatcher_take_find(self->dispatcher, &self->find);
        if (!self->has_find) return false;
        if (is_for_candidate(self, &self->find)) return true;
        dispatcher_record_verdict(self->dispatcher, &self->find, STALE,
                                  "the node has moved on, perhaps by taking it");
        self->has_find = false;
    }
}

static bool error_mentions(const http_reply *reply, const char *words) {
    const char *message = http_error_message(reply);
    return message && mentions(message, words);
}

/* Submits self->find. The find is kept for another try unless the node itself has accepted or
 * refused it. */
static cmill_status send_find(ergo_node *self, cmill_error *error) {
    char body[96];
    snprintf(body, sizeof body, "{\"n\":\"%s\"}", format_nonce(self->find.solution.nonce).text);
    http_reply reply;
    TRY(call(self,
             (http_request){.path = "/mining/solution", .body = body, .grace_seconds = INFINITY},
             &reply, error));
    const bool is_accepted = reply.status == HTTP_OK;
    /* A node that is too busy to judge a block in time says so with the status of a refusal. */
    const bool was_busy = error_mentions(&reply, "timed out") || error_mentions(&reply, "timeout");
    const bool takes_no_blocks = error_mentions(&reply, "external miner support is inactive");
    const bool is_refused =
        (reply.status == HTTP_BAD_REQUEST || reply.status == HTTP_SERVER_ERROR) && reply.json &&
        !was_busy;
    const cmill_status status = is_accepted ? CMILL_OK : http_require_json(&reply, error);
    json_decref(reply.json);
    /* The find stays in the journal as sent, for a run after the node has been set right. */
    if (takes_no_blocks && !is_accepted && self->dispatcher->miner->verdicts[ACCEPTED] == 0) {
        cmill_error_format(error, "%s: %s; set useExternalMiner = true in its settings",
                           self->url.name, error->message);
        miner_check(self->dispatcher->miner, status, error);
        return status;
    }
    if (!is_accepted && !is_refused) return status;
    self->has_find = false;
    self->has_answered = true;
    dispatcher_record_verdict(self->dispatcher, &self->find, is_accepted ? ACCEPTED : REJECTED,
                              is_accepted ? NULL : error->message);
    return CMILL_OK;
}

static bool should_keep_going(ergo_node *self) {
    return miner_should_keep_sending(self->dispatcher->miner,
                                     self->has_find || self->dispatcher->find_count > 0);
}

/* Reports a failure, and returns the time of the next try. That is never far off, since the node is
 * the miner's own and a block may be waiting. */
static double back_off(ergo_node *self, const cmill_error *error) {
    miner *owner = self->dispatcher->miner;
    const double now = monotonic_seconds();
    if (miner_is_stopping(owner)) return now + POLL_SECONDS;
    if (now > self->last_candidate + CANDIDATE_LIFE_SECONDS)
        dispatcher_withdraw_job(self->dispatcher, false);
    return now + note_server_error(
                     owner, self->url.name, error->message,
                     backoff_seconds(++self->failures, 0.25, fmin(longest_retry_pause(owner), 2)));
}

/* A find is sent even while no candidate can be fetched, but at most once for each poll. */
void serve_node(void *state) {
    ergo_node *self = state;
    while (should_keep_going(self)) {
        cmill_error error;
        bool is_healthy = fetch_candidate(self, &error) == CMILL_OK;
        bool may_send = !self->has_answered;
        double next_poll = is_healthy ? monotonic_seconds() + POLL_SECONDS : back_off(self, &error);
        while (should_keep_going(self) && monotonic_seconds() < next_poll) {
            if (!choose_find(self) || !may_send) {
                miner_wait(self->dispatcher->miner,
                           fmin(next_poll - monotonic_seconds(), POLL_SECONDS));
            } else if (send_find(self, &error) == CMILL_OK) {
                break;
            } else {
                is_healthy = may_send = false;
                next_poll = back_off(self, &error);
            }
        }
        if (is_healthy) self->failures = 0;
    }
}
