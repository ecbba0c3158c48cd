/* Sends an HTTP request over a channel, and collects its reply. */
#include "net/http.h"

#include "base/ascii.h"
#include "net/secrets.h"
#include "os/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Retry-After is obeyed for at most this many timeouts, so that one reply cannot stop the work. */
#define MAX_RETRY_AFTER_FACTOR 5.0

typedef struct {
    char text[64];
} header_value;

typedef struct {
    char *body;
    size_t size;     /* of the body */
    size_t received; /* the bytes of the headers and the body together */
    header_value date, retry_after;
    bool lacks_memory;
} download;

/* Copies the value of a header line, if the line starts with `name`. */
static void keep_header(header_value *value, const char *name, const char *line, size_t size) {
    const size_t skipped = strlen(name);
    if (size <= skipped || size >= sizeof value->text ||
        !ascii_starts_with_ignoring_case(line, name))
        return;
    memcpy(value->text, line + skipped, size - skipped);
    value->text[size - skipped] = '\0';
}

/* libcurl calls this for each header line, and take_body for each piece of the body. Returning 0
 * from either aborts the transfer. */
static size_t take_header(char *line, size_t one, size_t size, void *state) {
    (void)one;
    download *got = state;
    got->received += size;
    if (got->received > MAX_REPLY_SIZE) return 0;
    keep_header(&got->date, "Date:", line, size);
    keep_header(&got->retry_after, "Retry-After:", line, size);
    return size;
}

static size_t take_body(char *bytes, size_t one, size_t size, void *state) {
    (void)one;
    download *got = state;
    got->received += size;
    if (got->received > MAX_REPLY_SIZE) return 0;
    char *grown = realloc(got->body, got->size + size + 1);
    got->lacks_memory = !grown;
    if (!grown) return 0;
    got->body = grown;
    memcpy(got->body + got->size, bytes, size);
    got->size += size;
    return size;
}

static cmill_status add_header(struct curl_slist **headers, const char *line, cmill_error *error) {
    struct curl_slist *longer = libcurl.curl_slist_append(*headers, line);
    if (!longer) return FAIL_MEMORY(error, "a request");
    *headers = longer;
    return CMILL_OK;
}

static cmill_status exchange(channel *self, const http_request *request,
                             struct curl_slist **headers, download *got, cmill_error *error) {
    TRY(channel_prepare(self, request->path,
                        request->timeout > 0 ? request->timeout : self->timeout, error));
    if (request->header) TRY(add_header(headers, request->header, error));
    if (request->body) {
        TRY(add_header(headers, "Content-Type: application/json", error));
        /* This keeps libcurl from waiting for "100 Continue" before it sends the body. */
        TRY(add_header(headers, "Expect:", error));
        SET_OPTION(self, CURLOPT_POSTFIELDS, request->body);
    }
    SET_OPTION(self, CURLOPT_HTTPHEADER, *headers);
    SET_OPTION(self, CURLOPT_HEADERFUNCTION, take_header);
    SET_OPTION(self, CURLOPT_HEADERDATA, got);
    SET_OPTION(self, CURLOPT_WRITEFUNCTION, take_body);
    SET_OPTION(self, CURLOPT_WRITEDATA, got);
    const cmill_status status = channel_perform(self, request->grace_seconds, error);
    if (got->lacks_memory) return FAIL_MEMORY(error, "a server's reply");
    if (got->received <= MAX_REPLY_SIZE) return status;
    return FAIL_SERVER(error, "its reply is larger than the limit of 1 MiB");
}

/* Returns the seconds that Retry-After asks for. It gives either those or a date. */
static double requested_pause(const download *got, time_t date) {
    char *rest;
    const unsigned long seconds = strtoul(got->retry_after.text, &rest, 10);
    if (!rest[strspn(rest, " \t\r\n")]) return (double)seconds;
    const time_t until = libcurl.curl_getdate(got->retry_after.text, NULL);
    return (double)until - (double)(date > 0 ? date : time(NULL));
}

static json_t *error_text_of(const http_reply *reply) {
    json_t *error = json_object_get(reply->json, "error");
    json_t *const places[] = {json_object_get(reply->json, "detail"),
                              json_object_get(reply->json, "reason"),
                              json_object_get(error, "message"), error};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (json_is_string(places[i])) return places[i];
    return NULL;
}

static cmill_status hide_in_error_text(const channel *self, http_reply *reply, cmill_error *error) {
    json_t *text = error_text_of(reply);
    if (!text) return CMILL_OK;
    char *hidden = channel_hide_secrets(self, json_string_value(text));
    const bool is_set = hidden && json_string_set_nocheck(text, hidden) == 0;
    free(hidden);
    if (is_set) return CMILL_OK;
    json_decref(reply->json);
    reply->json = NULL;
    return FAIL_MEMORY(error, "a server's reply");
}

cmill_status http_call(channel *self, http_request request, http_reply *reply, cmill_error *error) {
    while (monotonic_seconds() < *self->quiet_until && !*self->owner.is_stopping)
        channel_pause(self, *self->quiet_until - monotonic_seconds());
    char heading[96];
    snprintf(heading, sizeof heading, "%s %s", request.body ? "POST" : "GET", request.path);
    channel_trace(self, true, heading, request.body, request.body ? strlen(request.body) : 0);
    struct curl_slist *headers = NULL;
    download got = {0};
    cmill_status status = exchange(self, &request, &headers, &got, error);
    *reply = (http_reply){.date = libcurl.curl_getdate(got.date.text, NULL)};
    if (status == CMILL_OK) {
        libcurl.curl_easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &reply->status);
        snprintf(heading, sizeof heading, "%ld", reply->status);
        channel_trace(self, false, heading, got.body, got.size);
        const double asked =
            reply->status < HTTP_BAD_REQUEST ? 0 : requested_pause(&got, reply->date);
        const double pause =
            fmax(fmin(asked, MAX_RETRY_AFTER_FACTOR * self->timeout), self->request_gap);
        *self->quiet_until = fmax(*self->quiet_until, monotonic_seconds() + pause);
        if (parse_server_json(got.body ? got.body : "", got.size, &reply->json, &reply->fault) ==
            CMILL_ERROR_MEMORY)
            status = FAIL_MEMORY(error, "a server's reply");
        else
            status = hide_in_error_text(self, reply, error);
    }
    channel_release(self);
    libcurl.curl_slist_free_all(headers);
    free(got.body);
    return status;
}

const char *http_error_message(const http_reply *reply) {
    return json_string_value(error_text_of(reply));
}

cmill_status http_require_json(const http_reply *reply, cmill_error *error) {
    if (reply->status == HTTP_OK)
        return reply->json ? CMILL_OK : FAIL_SERVER(error, "%s", reply->fault.message);
    const char *server_message = http_error_message(reply);
    if (server_message)
        return FAIL_SERVER(error, "HTTP status %ld: '%.300s'", reply->status, server_message);
    const bool is_redirect = reply->status / 100 == 3;
    return FAIL_SERVER(error, "HTTP status %ld%s", reply->status,
                       is_redirect ? ", a redirect, which is not followed" : "");
}
