/* Builds replies, and turns failures into the statuses and codes that next-plaid's clients expect.
 */
#include "serve/exchange.h"

#include "os/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Only a call that takes longer than this asks the system whether its client is still there. */
#define BRIEF_SECONDS 0.05

#define SHORT_REPLY_SIZE (16 * KIB)

static bool is_still_wanted(const cmill_progress *progress, void *state) {
    (void)progress;
    const exchange *self = state;
    const double seconds = monotonic_seconds() - self->request->started;
    return seconds < BRIEF_SECONDS ||
           (seconds < MAX_REQUEST_SECONDS && is_request_wanted(self->request));
}

void begin_exchange(exchange *self, service *owner, http_request *request) {
    *self = (exchange){
        .service = owner,
        .request = request,
        .run = {.struct_size = sizeof self->run, .progress = is_still_wanted, .user = self}};
    request->status = 200;
    request->content_type = "application/json";
}

static bool may_use_memory(void *request, uint64_t size) {
    return reserve_memory(request, size);
}

cmill_status read_body(exchange *self) {
    http_request *request = self->request;
    if (!request->body)
        return FAIL_INPUT(&self->error, "the request has no body; send a JSON object");
    const cmill_status status = parse_body(&self->body, request->body, request->body_size,
                                           may_use_memory, request, &self->error);
    free(request->body);
    request->body = NULL;
    return status;
}

cmill_status check_width(exchange *self, size_t given, size_t wanted) {
    if (wanted == 0 || given == wanted) return CMILL_OK;
    return FAIL_HTTP(self, 400, "DIMENSION_MISMATCH",
                     "the vectors have dimension %zu, but should have %zu", given, wanted);
}

/* ---- The reply ---- */

void reply_bytes(exchange *self, const char *bytes, size_t size) {
    http_request *request = self->request;
    if (self->is_reply_cut || size == 0) return;
    if (request->reply_size + size > self->reply_capacity) {
        const size_t capacity = request->reply_size + size + request->reply_size / 2 + 2048;
        /* A short reply is sent even if no memory is to spare. It may be an error, or confirm a
         * write that has been made. */
        const bool may_grow = capacity <= SHORT_REPLY_SIZE ||
                              reserve_memory(request, capacity - self->reply_capacity);
        char *grown = may_grow ? realloc(request->reply, capacity) : NULL;
        self->is_reply_cut = !grown;
        if (!grown) return;
        request->reply = grown;
        self->reply_capacity = capacity;
    }
    memcpy(request->reply + request->reply_size, bytes, size);
    request->reply_size += size;
}

void reply_format(exchange *self, const char *format, ...) {
    char text[1024]; /* Outside text goes through reply_json, so this is ample. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    reply_bytes(self, text, strlen(text));
}

static int take_piece(const char *bytes, size_t size, void *self) {
    reply_bytes(self, bytes, size);
    return 0;
}

void reply_json(exchange *self, json_t *value) {
    if (!value || json_dump_callback(value, take_piece, self, JSON_COMPACT | JSON_ENCODE_ANY) != 0)
        self->is_reply_cut = true;
    json_decref(value);
}

void reply_score(exchange *self, double score) {
    char text[32];
    snprintf(text, sizeof text, "%.9g", score);
    reply_bytes(self, text, strlen(text));
    if (!strpbrk(text, ".e")) reply_bytes(self, ".0", 2);
}

/* ---- Failures ---- */

static void choose_status(exchange *self, cmill_status status) {
    const cmill_cause cause = cmill_error_cause(&self->error);
    const bool is_clients = status == CMILL_ERROR_INPUT && self->error.system_error == 0 &&
                            (cause == CMILL_CAUSE_ARGUMENT || cause == CMILL_CAUSE_BAD_ROW ||
                             cause == CMILL_CAUSE_UNKNOWN_KEY);
    const bool may_pass = status == CMILL_CANCELLED || status == CMILL_ERROR_MEMORY ||
                          status == CMILL_ERROR_TOO_LARGE || cause == CMILL_CAUSE_BUSY;
    if (status == CMILL_CANCELLED)
        cmill_error_format(&self->error, "the request took too long, or the server is stopping");
    self->request->status = is_clients ? 400 : may_pass ? 503 : 500;
    self->code = is_clients ? "BAD_REQUEST" : may_pass ? "SERVICE_UNAVAILABLE" : "INTERNAL_ERROR";
}

void end_exchange(exchange *self, cmill_status status) {
    release_body(&self->body);
    if (status == CMILL_OK && self->is_reply_cut)
        status = FAIL(
            &self->error, CMILL_ERROR_MEMORY,
            "the server has too little memory to spare for the reply; try again, or ask for less");
    if (status == CMILL_OK) return;
    if (!self->code) choose_status(self, status);
    free(self->request->reply);
    self->request->reply = NULL;
    self->request->reply_size = self->reply_capacity = 0;
    self->request->content_type = "application/json";
    self->is_reply_cut = false;
    reply_json(self, json_pack("{s:s, s:s}", "code", self->code, "message", self->error.message));
}
