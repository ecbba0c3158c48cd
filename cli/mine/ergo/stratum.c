/* Parses and writes stratum's messages, each of which is a line of JSON. The miner subscribes,
 * which gives it a prefix for its nonces, and logs in. The pool then sends jobs, and answers
 * shares. */
#include "mine/ergo/stratum.h"

#include "format/codec.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SUBSCRIBE_ID = 1, AUTHORIZE_ID, EXTRANONCE_ID };
enum { NONCE_BYTES = 8, NO_SUCH_METHOD_CODE = -32601 };
enum { STALE_JOB_CODE = 21, UNAUTHORIZED_CODE = 24, NOT_SUBSCRIBED_CODE = 25 };

#define AGENT "checkmill/" CMILL_VERSION

static cmill_status notify_listener(const stratum_session *self, stratum_event event,
                                    cmill_error *error) {
    return self->listen(self->listener, &event, error);
}

static cmill_status send_message(const stratum_session *self, json_t *message, cmill_error *error) {
    if (!message) return FAIL_MEMORY(error, "a request");
    const cmill_status status =
        notify_listener(self, (stratum_event){.kind = STRATUM_SEND, .message = message}, error);
    json_decref(message);
    return status;
}

static cmill_status request(const stratum_session *self, uint64_t id, const char *method,
                            json_t *params, cmill_error *error) {
    return send_message(
        self,
        json_pack("{s:I, s:s, s:o}", "id", (json_int_t)id, "method", method, "params", params),
        error);
}

cmill_status stratum_begin(stratum_session *self, const pool_login *login, stratum_listener *listen,
                           void *listener, cmill_error *error) {
    memset(self, 0, offsetof(stratum_session, line));
    self->login = login;
    self->listen = listen;
    self->listener = listener;
    self->difficulty = 1;
    const char *version = login->asks_for_prefixes ? "EthereumStratum/1.0.0" : NULL;
    return request(self, SUBSCRIBE_ID, "mining.subscribe", json_pack("[s, s*]", AGENT, version),
                   error);
}

cmill_status stratum_submit(stratum_session *self, uint64_t id, const ergo_work *job,
                            uint64_t nonce, cmill_error *error) {
    char hex[2 * NONCE_BYTES + 1];
    snprintf(hex, sizeof hex, "%016" PRIx64, nonce);
    /* The prefix is the leading digits that all of the job's nonces share. */
    const int prefix_digits = __builtin_clzll(job->nonces.first ^ job->nonces.last) / 4;
    const char *user = self->login->user, *suffix = hex + prefix_digits;
    return request(self, id, "mining.submit",
                   self->is_early
                       ? json_pack("[s, s, s]", user, job->id, suffix)
                       : json_pack("[s, s, s, s, s]", user, job->id, suffix, "00000000", hex),
                   error);
}

/* ---- Jobs ---- */

/* Multiplies a target by a positive factor. The result is rounded down, and is at most 2^256 -
 * 1. */
static u256 multiply_target(u256 target, double factor) {
    int exponent;
    uint64_t mantissa = (uint64_t)ldexp(frexp(factor, &exponent), 53);
    exponent -= 53;
    for (; mantissa % 2 == 0; mantissa /= 2) exponent++;
    u256 product = target;
    bool fits = u256_multiply_add(&product, mantissa, 0);
    /* If the product overflows, halvings that would have come afterwards are done first. */
    while (!fits && exponent < 0) {
        exponent++;
        u256_divide(&target, 2);
        product = target;
        fits = u256_multiply_add(&product, mantissa, 0);
    }
    for (; fits && exponent < 0; exponent++) u256_divide(&product, 2);
    for (; fits && exponent > 0; exponent--) fits = u256_multiply_add(&product, 2, 0);
    return fits ? product : (u256){{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}};
}

static u256 share_target(const stratum_session *self) {
    return self->login->multiplies_target ? multiply_target(self->given_target, self->difficulty)
                                          : self->given_target;
}

static cmill_status report_job(const stratum_session *self, bool voids_older, cmill_error *error) {
    if (!self->is_authorized || !self->has_job) return CMILL_OK;
    return notify_listener(
        self, (stratum_event){.kind = STRATUM_JOB, .voids_older_jobs = voids_older}, error);
}

static cmill_status set_target(stratum_session *self, bool voids_older, cmill_error *error) {
    const u256 target = share_target(self);
    u256_store_be(self->job.target, target);
    self->has_job = !u256_is_zero(target);
    return self->has_job
               ? report_job(self, voids_older, error)
               : notify_listener(self, (stratum_event){.kind = STRATUM_ZERO_TARGET}, error);
}

/* Applies a change of target that comes between jobs, but only if it makes the job harder. A share
 * that meets the harder of two targets is good whichever the pool goes by, so an easier target
 * waits for the next job. */
static cmill_status tighten_target(stratum_session *self, cmill_error *error) {
    uint8_t target[32];
    u256_store_be(target, share_target(self));
    const bool is_harder = memcmp(target, self->job.target, sizeof target) < 0;
    const bool was_awaited = self->is_early && !self->has_job;
    return is_harder || was_awaited ? set_target(self, false, error) : CMILL_OK;
}

/* Sets the range of nonces from the pool's prefix. `size` is the number of bytes that the pool
 * leaves to the miner, and may be NULL. */
static cmill_status read_prefix(stratum_session *self, const json_t *prefix, const json_t *size,
                                cmill_error *error) {
    const char *digits = json_string_value(prefix);
    const size_t length = digits ? strlen(digits) : 0;
    u256 value = {0};
    if (!digits || length % 2 || length / 2 >= NONCE_BYTES ||
        (length && !cmill_digits_decode(&value, digits, 16)))
        return FAIL_SERVER(error, "its nonce prefix is not 0 to 7 bytes of hex");
    uint64_t free_bytes = NONCE_BYTES - length / 2;
    if (size && (!json_read_whole(size, NONCE_BYTES, &free_bytes) ||
                 free_bytes != NONCE_BYTES - length / 2))
        return FAIL_SERVER(error, "its nonce prefix and the miner's part do not add up to 8 bytes");
    const uint64_t first = length ? value.limb[0] << 8 * free_bytes : 0;
    self->next_nonces = (nonce_range){first, first | UINT64_MAX >> 4 * length};
    return CMILL_OK;
}

static cmill_status handle_notify(stratum_session *self, const json_t *params, cmill_error *error) {
    /* The parameters are [id, height, msg, "", "", version, target, "", clean], or in the early
     * dialect [id, msg, height, clean]. */
    const bool is_early = json_array_size(params) == 4;
    ergo_work job = {.nonces = self->next_nonces};
    number_buffer buffer;
    const char *id = json_number_text(json_array_get(params, 0), &buffer);
    uint64_t height;
    if (!id || strlen(id) > MAX_JOB_ID_LENGTH)
        return FAIL_SERVER(error, "its job has no id of at most %d bytes", MAX_JOB_ID_LENGTH);
    if (!json_read_whole(json_array_get(params, is_early ? 2 : 1), UINT32_MAX, &height))
        return FAIL_SERVER(error, "its job has no height below 2^32; is it an Ergo pool?");
    if (!json_read_hex(json_array_get(params, is_early ? 1 : 2), job.msg, sizeof job.msg))
        return FAIL_SERVER(error, "its job has no message of 32 bytes; is it an Ergo pool?");
    if (!is_early && !json_read_wide(json_array_get(params, 6), &self->given_target))
        return FAIL_SERVER(error, "its job has no decimal target below 2^256");
    snprintf(job.id, sizeof job.id, "%s", id);
    job.height = (uint32_t)height;
    self->job = job;
    self->is_early = is_early;
    return set_target(self, !json_is_false(json_array_get(params, is_early ? 3 : 8)), error);
}

static cmill_status handle_difficulty(stratum_session *self, const json_t *params,
                                      cmill_error *error) {
    number_buffer buffer;
    const char *text = json_number_text(json_array_get(params, 0), &buffer);
    char *rest = NULL;
    const double difficulty = strtod(text ? text : "none", &rest);
    if (!self->login->multiplies_target)
        return difficulty > 0 && difficulty != 1
                   ? notify_listener(self, (stratum_event){.kind = STRATUM_DIFFICULTY}, error)
                   : CMILL_OK;
    if (!(difficulty >= 0 && isfinite(difficulty)) || *rest)
        return FAIL_SERVER(error, "its difficulty is not a number of 0 or more");
    self->difficulty = difficulty > 0 ? difficulty : 1; /* 0 means the block's own target. */
    return tighten_target(self, error);
}

static cmill_status handle_target(stratum_session *self, const json_t *params, cmill_error *error) {
    if (self->has_job && !self->is_early) return CMILL_OK; /* Its jobs carry their own targets. */
    const char *hex = json_string_value(json_array_get(params, 0));
    if (!hex || !cmill_digits_decode(&self->given_target, cmill_hex_skip_prefix(hex), 16))
        return FAIL_SERVER(error, "its target is not 32 bytes of hex");
    return tighten_target(self, error);
}

/* The parameters are [host, port, seconds to wait], and any of them may be missing. */
static cmill_status handle_reconnect(const stratum_session *self, const json_t *params,
                                     cmill_error *error) {
    const char *host = json_string_value(json_array_get(params, 0));
    stratum_event event = {.kind = STRATUM_RECONNECT, .text = host ? host : ""};
    json_read_whole(json_array_get(params, 1), UINT16_MAX, &event.port);
    json_read_whole(json_array_get(params, 2), UINT32_MAX, &event.wait_seconds);
    return notify_listener(self, event, error);
}

static cmill_status send_result(const stratum_session *self, json_t *id, const char *result,
                                cmill_error *error) {
    return send_message(self, json_pack("{s:O?, s:s, s:n}", "id", id, "result", result, "error"),
                        error);
}

static cmill_status handle_method(stratum_session *self, const char *method, const json_t *message,
                                  cmill_error *error) {
    const json_t *params = json_object_get(message, "params");
    const json_t *first = json_array_get(params, 0);
    if (strcmp(method, "mining.notify") == 0) return handle_notify(self, params, error);
    if (strcmp(method, "mining.set_difficulty") == 0) return handle_difficulty(self, params, error);
    if (strcmp(method, "mining.set_target") == 0) return handle_target(self, params, error);
    if (strcmp(method, "mining.set_extranonce") == 0)
        return read_prefix(self, first, json_array_get(params, 1), error);
    if (strcmp(method, "client.show_message") == 0 && json_is_string(first))
        return notify_listener(
            self, (stratum_event){.kind = STRATUM_NOTICE, .text = json_string_value(first)}, error);
    json_t *id = json_object_get(message, "id");
    if (strcmp(method, "mining.ping") == 0) return send_result(self, id, "pong", error);
    if (strcmp(method, "client.get_version") == 0) return send_result(self, id, AGENT, error);
    /* The listener ends the session if it follows this request. Otherwise the request is refused,
     * as any other method is. */
    if (strcmp(method, "client.reconnect") == 0) TRY(handle_reconnect(self, params, error));
    if (!id || json_is_null(id)) return CMILL_OK;
    return send_message(self,
                        json_pack("{s:O, s:n, s:[i, s, n]}", "id", id, "result", "error",
                                  NO_SUCH_METHOD_CODE, "Method not found"),
                        error);
}

/* ---- Replies ---- */

typedef struct {
    bool is_error, is_true;
    uint64_t code;
    const char *text;
} reply_outcome;

/* Reads a reply's result and error. Pools give an error as [code, text], as [text], as an object,
 * or as plain text. */
static reply_outcome read_outcome(const json_t *message) {
    const json_t *error = json_object_get(message, "error");
    const bool is_list = json_is_array(error);
    const json_t *text = error;
    if (is_list)
        text = json_array_get(error, json_array_size(error) > 1 ? 1 : 0);
    else if (json_is_object(error))
        text = json_object_get(error, "message");
    reply_outcome outcome = {.is_error = error && !json_is_null(error) && !json_is_false(error),
                             .text = json_is_string(text) ? json_string_value(text)
                                                          : "no reason given"};
    outcome.is_true = !outcome.is_error && json_is_true(json_object_get(message, "result"));
    json_read_whole(is_list ? json_array_get(error, 0) : json_object_get(error, "code"), UINT64_MAX,
                    &outcome.code);
    return outcome;
}

/* Not every pool gives a stale share the usual code, so its words count too. */
static bool says_stale(const reply_outcome *outcome) {
    return outcome->code == STALE_JOB_CODE || mentions(outcome->text, "stale") ||
           mentions(outcome->text, "job not found");
}

static cmill_status handle_subscribed(stratum_session *self, const json_t *message,
                                      cmill_error *error) {
    const reply_outcome outcome = read_outcome(message);
    if (outcome.is_error)
        return FAIL_SERVER(error, "it refused to subscribe: '%.300s'", outcome.text);
    const json_t *result = json_object_get(message, "result");
    TRY(read_prefix(self, json_array_get(result, 1), json_array_get(result, 2), error));
    self->job.nonces = self->next_nonces; /* A job may have come before this reply. */
    self->is_subscribed = true;
    return request(self, AUTHORIZE_ID, "mining.authorize",
                   json_pack("[s, s]", self->login->user, self->login->password), error);
}

static cmill_status handle_authorized(stratum_session *self, const json_t *message,
                                      cmill_error *error) {
    const reply_outcome outcome = read_outcome(message);
    if (!outcome.is_true)
        return notify_listener(self, (stratum_event){.kind = STRATUM_REFUSED, .text = outcome.text},
                               error);
    self->is_authorized = true;
    if (self->login->asks_for_prefixes)
        TRY(request(self, EXTRANONCE_ID, "mining.extranonce.subscribe", json_array(), error));
    return report_job(self, true, error);
}

static cmill_status handle_reply(stratum_session *self, const json_t *message, cmill_error *error) {
    const json_t *given_id = json_object_get(message, "id");
    uint64_t id = 0;
    json_read_whole(given_id, UINT64_MAX, &id);
    /* One dialect puts the method's name in the place of the id. */
    if (!self->is_subscribed && (id == SUBSCRIBE_ID || json_is_string(given_id)))
        return handle_subscribed(self, message, error);
    if (self->is_subscribed && !self->is_authorized && id == AUTHORIZE_ID)
        return handle_authorized(self, message, error);
    const reply_outcome outcome = read_outcome(message);
    if (id < FIRST_SHARE_ID) {
        if (!outcome.is_error || id == EXTRANONCE_ID) return CMILL_OK;
        return notify_listener(self, (stratum_event){.kind = STRATUM_NOTICE, .text = outcome.text},
                               error);
    }
    TRY(notify_listener(self,
                        (stratum_event){.kind = STRATUM_VERDICT,
                                        .text = outcome.text,
                                        .id = id,
                                        .is_accepted = outcome.is_true,
                                        .is_stale = says_stale(&outcome)},
                        error));
    if (outcome.code != UNAUTHORIZED_CODE && outcome.code != NOT_SUBSCRIBED_CODE) return CMILL_OK;
    return FAIL_SERVER(error, "it has forgotten the login");
}

static cmill_status handle_line(stratum_session *self, cmill_error *error) {
    size_t size = self->line_size;
    self->line_size = 0;
    while (size > 0 && isspace((unsigned char)self->line[size - 1])) size--;
    if (size == 0) return CMILL_OK;
    TRY(notify_listener(
        self, (stratum_event){.kind = STRATUM_LINE, .line = self->line, .line_size = size}, error));
    json_t *message;
    TRY(parse_server_json(self->line, size, &message, error));
    const char *method = json_string_value(json_object_get(message, "method"));
    cmill_status status;
    if (!json_is_object(message))
        status = FAIL_SERVER(error, "it sent JSON that is not an object");
    else if (method)
        status = handle_method(self, method, message, error);
    else
        status = handle_reply(self, message, error);
    json_decref(message);
    return status;
}

cmill_status stratum_feed(stratum_session *self, const char *bytes, size_t size,
                          cmill_error *error) {
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n')
            TRY(handle_line(self, error));
        else if (self->line_size < MAX_STRATUM_LINE)
            self->line[self->line_size++] = bytes[i];
        else
            return FAIL_SERVER(error, "it sent a line longer than the limit of 64 KiB");
    }
    return CMILL_OK;
}
