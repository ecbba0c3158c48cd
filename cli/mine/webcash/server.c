/* Writes the requests to a Webcash server, and interprets its replies. */
#include "mine/webcash/server.h"

#include "format/codec.h"
#include "framework/output.h"
#include "hash/sha256.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DIFFICULTY = 256 };

/* After a stop, the reply to a report or a health check is awaited for this many grace units. */
#define REPLY_GRACE 1.5

#define TERMS "\"legalese\": {\"terms\": true}"

double report_timeout(const channel *server) {
    return fmin(3.5 * server->timeout, server->timeout + 60);
}

double grace_unit(const channel *server) {
    return fmin(server->timeout, 25);
}

static bool read_amount(const json_t *value, int64_t *amount) {
    number_buffer buffer;
    const char *text = json_number_text(value, &buffer);
    return text && parse_amount(text, amount);
}

static bool read_difficulty(const json_t *value, int64_t *difficulty) {
    uint64_t bits;
    if (!json_read_whole(value, MAX_DIFFICULTY, &bits)) return false;
    *difficulty = (int64_t)bits;
    return true;
}

static cmill_status read_target(const http_reply *reply, webcash_target *target,
                                cmill_error *error) {
    TRY(http_require_json(reply, error));
    if (!read_difficulty(json_object_get(reply->json, "difficulty_target_bits"),
                         &target->difficulty))
        return FAIL_SERVER(error, "its target has no difficulty from 0 to %d", MAX_DIFFICULTY);
    if (!read_amount(json_object_get(reply->json, "mining_amount"), &target->reward) ||
        !read_amount(json_object_get(reply->json, "mining_subsidy_amount"), &target->subsidy) ||
        target->reward <= target->subsidy)
        return FAIL_SERVER(error, "its target has no reward that is more than the subsidy");
    return CMILL_OK;
}

cmill_status open_webcash_channel(miner *owner, channel *server, const server_url *url,
                                  cmill_error *error) {
    TRY(miner_open_channel(owner, server, url, error));
    server->hide_more = hide_secrets;
    return CMILL_OK;
}

cmill_status fetch_target(channel *server, webcash_target *target, time_t *date,
                          cmill_error *error) {
    http_reply reply;
    TRY(http_call(server, (http_request){.path = "/api/v1/target"}, &reply, error));
    *date = reply.date;
    const cmill_status status = read_target(&reply, target, error);
    json_decref(reply.json);
    return status;
}

static server_answer classify_reply(const http_reply *reply, cmill_error *error) {
    const char *status = json_string_value(json_object_get(reply->json, "status"));
    const char *server_message = http_error_message(reply);
    if (reply->status == HTTP_OK && status && strcmp(status, "success") == 0) return DONE;
    const bool is_busy = reply->status == HTTP_REQUEST_TIMEOUT ||
                         reply->status == HTTP_TOO_MANY_REQUESTS ||
                         reply->status > HTTP_SERVER_ERROR;
    if (!server_message || is_busy) {
        if (http_require_json(reply, error) == CMILL_OK)
            cmill_error_format(error, "its reply says neither success nor why not");
        /* Some servers send every refusal as a page of HTML with this status. */
        return reply->status == HTTP_SERVER_ERROR ? FAILED : UNANSWERED;
    }
    cmill_error_format(error, "'%.600s'", server_message);
    if (strstr(server_message, "new secret")) return REPEATED;
    return reply->status == HTTP_BAD_REQUEST ? REFUSED : FAILED;
}

static server_answer post(channel *server, http_request request, int64_t *difficulty,
                          cmill_error *error) {
    http_reply reply;
    if (http_call(server, request, &reply, error) != CMILL_OK) return UNANSWERED;
    const server_answer answer = classify_reply(&reply, error);
    if (difficulty) read_difficulty(json_object_get(reply.json, "difficulty_target"), difficulty);
    json_decref(reply.json);
    return answer;
}

server_answer send_report(channel *server, const char *preimage, int64_t *difficulty,
                          cmill_error *error) {
    uint8_t hash[32];
    cmill_sha256(hash, preimage, strlen(preimage));
    char work[MAX_DECIMAL_DIGITS + 1], body[sizeof(preimage_text) + sizeof work + 80];
    cmill_decimal_encode(work, u256_load_be(hash));
    /* The JSON is written with snprintf, since Jansson cannot write such a long integer. */
    snprintf(body, sizeof body, "{\"preimage\": \"%s\", \"work\": %s, " TERMS "}", preimage, work);
    return post(server,
                (http_request){.path = "/api/v1/mining_report",
                               .body = body,
                               .timeout = report_timeout(server),
                               .grace_seconds = REPLY_GRACE * grace_unit(server)},
                difficulty, error);
}

server_answer send_replacement(channel *server, const char *old_code, const char *new_code,
                               cmill_error *error) {
    char body[2 * sizeof(claim_code) + 80];
    snprintf(body, sizeof body, "{\"webcashes\": [\"%s\"], \"new_webcashes\": [\"%s\"], " TERMS "}",
             old_code, new_code);
    return post(server,
                (http_request){.path = "/api/v1/replace",
                               .body = body,
                               .grace_seconds = (ACCEPTED_GRACE + 1) * grace_unit(server)},
                NULL, error);
}

/* Returns the result for one coin, or NULL. It compares hashes and not whole keys, since a server
 * may write the amount in a key differently. */
static const json_t *find_result(json_t *results, const public_claim *wanted) {
    const char *key;
    const json_t *result;
    json_object_foreach(results, key, result) {
        public_claim claim;
        if (parse_claim(key, &claim) && memcmp(claim.hash, wanted->hash, sizeof claim.hash) == 0)
            return result;
    }
    return NULL;
}

static cmill_status read_health(const http_reply *reply, coin_query *coins, size_t count,
                                cmill_error *error) {
    TRY(http_require_json(reply, error));
    for (coin_query *coin = coins; coin < coins + count; coin++) {
        const json_t *result = find_result(json_object_get(reply->json, "results"), &coin->claim);
        const json_t *spent = json_object_get(result, "spent");
        if (!json_is_boolean(spent) && !json_is_null(spent))
            return FAIL_SERVER(error, "its health check leaves out a coin that was asked about");
        if (json_is_null(spent))
            coin->health = NEVER_SEEN;
        else
            coin->health = json_is_true(spent) ? SPENT : LIVE;
        int64_t amount;
        if (coin->health == LIVE && read_amount(json_object_get(result, "amount"), &amount) &&
            amount)
            coin->claim.amount = amount;
    }
    return CMILL_OK;
}

cmill_status check_coins(channel *server, coin_query *coins, size_t count, bool is_urgent,
                         cmill_error *error) {
    if (count == 0) return CMILL_OK;
    json_t *codes = json_array();
    for (size_t i = 0; i < count; i++)
        codes = with_item(codes, json_string(format_public_claim(&coins[i].claim).text));
    char *body = json_dumps(codes, 0);
    json_decref(codes);
    if (!body) return FAIL_MEMORY(error, "a health check");
    http_reply reply;
    cmill_status status =
        http_call(server,
                  (http_request){.path = "/api/v1/health_check",
                                 .body = body,
                                 .grace_seconds = is_urgent ? REPLY_GRACE * grace_unit(server) : 0},
                  &reply, error);
    if (status == CMILL_OK) status = read_health(&reply, coins, count, error);
    json_decref(reply.json);
    free(body);
    return status;
}
