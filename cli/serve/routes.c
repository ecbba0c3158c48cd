/* The table of routes, and the steps that every request takes. */
#include "serve/routes.h"

#include "format/codec.h"
#include "os/clock.h"
#include "serve/handlers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    HAS_BODY = 1,
    IS_LIGHT = 2, /* It is answered however busy the server is. */
    NEEDS_NO_KEY = 4,
};

typedef struct {
    const char *method, *path;
    route_handler *handler;
    unsigned flags;
} route;

#define NAME_MARK "{name}"
#define INDEX "/indices/" NAME_MARK

/* The first row stands for any request that matches no other. */
static const route ROUTES[] = {
    {"other", "other", NULL, 0},
    {"GET", "/health", get_health, IS_LIGHT | NEEDS_NO_KEY},
    {"GET", "/", get_health, IS_LIGHT},
    {"GET", "/metrics", get_metrics, IS_LIGHT},
    {"GET", "/api-docs/openapi.json", get_openapi, IS_LIGHT},
    {"GET", "/indices", list_indices, 0},
    {"POST", "/indices", create_index, HAS_BODY},
    {"GET", INDEX, get_index, 0},
    {"DELETE", INDEX, delete_index, 0},
    {"PUT", INDEX "/config", put_config, HAS_BODY},
    {"POST", INDEX "/update", add_documents, HAS_BODY},
    {"POST", INDEX "/documents", add_documents, HAS_BODY},
    {"DELETE", INDEX "/documents", delete_documents, HAS_BODY},
    {"POST", INDEX "/search", search, HAS_BODY},
    {"POST", INDEX "/search/filtered", search_filtered, HAS_BODY},
    {"GET", INDEX "/metadata", get_all_metadata, 0},
    {"GET", INDEX "/metadata/count", count_metadata, 0},
    {"POST", INDEX "/metadata/check", check_metadata, HAS_BODY},
    {"POST", INDEX "/metadata/query", query_metadata, HAS_BODY},
    {"POST", INDEX "/metadata/get", get_some_metadata, HAS_BODY},
    {"POST", INDEX "/metadata/update", update_metadata, HAS_BODY},
    {"POST", "/rerank", rerank, HAS_BODY},
    {"POST", "/encode", refuse_without_model, 0},
    {"POST", "/rerank_with_encoding", refuse_without_model, 0},
    {"POST", INDEX "/update_with_encoding", refuse_without_model, 0},
    {"POST", INDEX "/search_with_encoding", refuse_without_model, 0},
    {"POST", INDEX "/search/filtered_with_encoding", refuse_without_model, 0},
};

_Static_assert(COUNT_OF(ROUTES) <= MAX_ROUTES, "the metrics have room for every route");

/* ---- Matching ---- */

static bool has_name(const route *self) {
    return strncmp(self->path, INDEX, strlen(INDEX)) == 0;
}

static const char *name_in(const char *path) {
    return path + strlen(INDEX) - strlen(NAME_MARK);
}

static bool matches_path(const route *self, const char *path) {
    if (!has_name(self)) return strcmp(path, self->path) == 0;
    if (strncmp(path, INDEX, strlen(INDEX) - strlen(NAME_MARK)) != 0) return false;
    const size_t size = strcspn(name_in(path), "/");
    return size > 0 && strcmp(name_in(path) + size, self->path + strlen(INDEX)) == 0;
}

/* Returns the request's route. It lists the methods that its path has in `allowed`. */
static const route *find_route(const http_request *request, char allowed[32]) {
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    const route *found = ROUTES;
    for (const route *each = ROUTES + 1; each < ROUTES + COUNT_OF(ROUTES); each++) {
        if (!matches_path(each, request->path)) continue;
        if (strcmp(method, each->method) == 0) found = each;
        const size_t used = strlen(allowed);
        snprintf(allowed + used, 32 - used, "%s%s", used ? ", " : "", each->method);
    }
    return found;
}

/* Decodes the name in the request's path. One that is too long, or has a NUL, is left empty. */
static void decode_name(const char *path, char name[MAX_NAME_BYTES + 1]) {
    size_t size = 0;
    for (const char *at = name_in(path); *at && *at != '/'; at++) {
        char byte = *at;
        if (byte == '%' && cmill_hex_digit(at[1]) >= 0 && cmill_hex_digit(at[2]) >= 0) {
            byte = (char)(cmill_hex_digit(at[1]) * 16 + cmill_hex_digit(at[2]));
            at += 2;
        }
        if (size == MAX_NAME_BYTES || byte == '\0') {
            size = 0;
            break;
        }
        name[size++] = byte;
    }
    name[size] = '\0';
}

/* ---- The steps ---- */

/* The request's id is the first header of its reply. */
static void choose_request_id(service *self, http_request *request) {
    const char *id = request_header(request, "X-Request-Id");
    const size_t size = id ? strlen(id) : 0;
    char made[24];
    snprintf(made, sizeof made, "%016" PRIx64,
             (uint64_t)atomic_fetch_add(&self->last_request_id, 1));
    bool is_plain = size > 0 && size < sizeof request->headers->value;
    for (size_t i = 0; i < size; i++) is_plain &= id[i] > ' ' && id[i] <= '~';
    add_reply_header(request, "X-Request-Id", is_plain ? id : made);
}

static cmill_status check_access(exchange *self, const route *found, const char *allowed) {
    const service *owner = self->service;
    http_request *request = self->request;
    if (owner->keys.count == 0 && is_foreign_request(&owner->names, request_header(request, "Host"),
                                                     request_header(request, "Origin")))
        return FAIL_HTTP(
            self, 403, "FORBIDDEN",
            "the request's Host or Origin is not this server's; start it with a key, or with "
            "--allow-host and the name");
    if (owner->keys.count > 0 && !(found->flags & NEEDS_NO_KEY) &&
        !bears_api_key(&owner->keys, request_header(request, "Authorization"))) {
        add_reply_header(request, "WWW-Authenticate", "Bearer");
        return FAIL_HTTP(self, 401, "UNAUTHORIZED", "send the header Authorization: Bearer KEY");
    }
    if (found->handler) return CMILL_OK;
    if (!*allowed)
        return FAIL_HTTP(self, 404, "NO_SUCH_ROUTE",
                         "there is no such route; see /api-docs/openapi.json");
    add_reply_header(request, "Allow", allowed);
    return FAIL_HTTP(self, 405, "METHOD_NOT_ALLOWED", "this path takes %s", allowed);
}

static bool admit(void *state, http_request *request) {
    char allowed[32] = "";
    const route *found = find_route(request, allowed);
    request->route = found;
    request->is_light = found->flags & IS_LIGHT;
    choose_request_id(state, request);
    exchange self;
    begin_exchange(&self, state, request);
    const cmill_status status = check_access(&self, found, allowed);
    end_exchange(&self, status);
    return status == CMILL_OK;
}

static cmill_status run_route(exchange *self, const route *found) {
    if (has_name(found)) {
        decode_name(self->request->path, self->name);
        TRY(check_collection_name(self->name, &self->error));
    }
    if (found->flags & HAS_BODY) TRY(read_body(self));
    return found->handler(self);
}

static void answer(void *state, http_request *request) {
    service *owner = state;
    exchange self;
    begin_exchange(&self, owner, request);
    end_exchange(&self, run_route(&self, request->route));
    /* Only this kind of failure is the operator's to mend, and its message quotes no request. */
    if (request->status == 500)
        log_event(owner->log, "error", json_pack("{s:s}", "id", request->headers->value),
                  "error: %s", self.error.message);
}

static void refuse(void *state, http_request *request, unsigned status, const char *reason) {
    exchange self;
    begin_exchange(&self, state, request);
    end_exchange(&self, FAIL_HTTP(&self, status,
                                  status == 413 ? "PAYLOAD_TOO_LARGE" : "SERVICE_UNAVAILABLE", "%s",
                                  reason));
}

/* The log has the route and the collection's name, and none of the client's other text. */
static void note(void *state, const http_request *request) {
    service *self = state;
    const route *found = request->route;
    const double seconds = monotonic_seconds() - request->started;
    count_request(&self->metrics, (size_t)(found - ROUTES), found->method, found->path,
                  request->status, seconds);
    if (!atomic_load(&self->logs_requests)) return;
    char name[MAX_NAME_BYTES + 1] = "", path[MAX_NAME_BYTES + 64];
    if (has_name(found)) decode_name(request->path, name);
    if (check_collection_name(name, NULL) == CMILL_OK)
        snprintf(path, sizeof path, "/indices/%s%s", name, found->path + strlen(INDEX));
    else
        snprintf(path, sizeof path, "%s", found->path);
    const char *id = request->headers->value;
    log_event(self->log, "request",
              json_pack("{s:s, s:s, s:i, s:f, s:I, s:I, s:s, s:s}", "method", found->method, "path",
                        path, "status", (int)request->status, "seconds", seconds, "received",
                        (json_int_t)request->body_size, "sent", (json_int_t)request->reply_size,
                        "client", request->client.text, "id", id),
              "%s %s %s %u %.1f ms, %zu bytes in, %zu out, id %s", request->client.text,
              found->method, path, request->status, 1000 * seconds, request->body_size,
              request->reply_size, id);
}

http_handlers service_handlers(service *self) {
    return (http_handlers){
        .admit = admit, .answer = answer, .refuse = refuse, .note = note, .state = self};
}
