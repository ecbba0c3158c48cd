/* Sends an HTTP request over a channel, and collects its reply. */
#include "net/http.h"

#include "base/ascii.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    char *body;
    size_t size;     /* of the body */
    size_t received; /* the bytes of the headers and the body together */
    time_t date;
    bool lacks_memory;
} download;

/* libcurl calls this for each header line, and take_body for each piece of the body. Returning 0
 * from either aborts the transfer. */
static size_t take_header(char *line, size_t one, size_t size, void *state) {
    (void)one;
    download *got = state;
    got->received += size;
    if (got->received > MAX_REPLY_SIZE) return 0;
    static const char name[] = "Date:";
    char date[64];
    const size_t skipped = strlen(name);
    if (size > skipped && size < sizeof date && ascii_starts_with_ignoring_case(line, name)) {
        memcpy(date, line + skipped, size - skipped);
        date[size - skipped] = '\0';
        got->date = libcurl.curl_getdate(date, NULL);
    }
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

cmill_status http_call(channel *self, http_request request, http_reply *reply, cmill_error *error) {
    struct curl_slist *headers = NULL;
    download got = {0};
    cmill_status status = exchange(self, &request, &headers, &got, error);
    *reply = (http_reply){.date = got.date};
    if (status == CMILL_OK) {
        libcurl.curl_easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &reply->status);
        if (parse_server_json(got.body ? got.body : "", got.size, &reply->json, &reply->fault) ==
            CMILL_ERROR_MEMORY)
            status = FAIL_MEMORY(error, "a server's reply");
    }
    channel_release(self);
    libcurl.curl_slist_free_all(headers);
    free(got.body);
    return status;
}

const char *http_error_message(const http_reply *reply) {
    const json_t *error = json_object_get(reply->json, "error");
    const json_t *const places[] = {json_object_get(reply->json, "detail"),
                                    json_object_get(reply->json, "reason"),
                                    json_object_get(error, "message"), error};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (json_is_string(places[i])) return json_string_value(places[i]);
    return NULL;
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
