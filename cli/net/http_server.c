/* Takes each connection through its requests. Every connection has a deadline, except while a
 * handler works on it, and a thread of our own cuts those that pass theirs. libmicrohttpd's own
 * time limit is of no use for that, since a client could keep a connection for ever by sending a
 * byte now and then. */
#include "net/http_server.h"

#include "net/microhttpd.h"
#include "os/clock.h"
#include "os/thread.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIN_BYTES_PER_SECOND 131072.0
#define MAX_TRANSFER_SECONDS 300.0
#define WATCH_SECONDS 0.1

/* This many connections past the limit are accepted, and have this long to ask and be refused. Any
 * more are closed at once. */
enum { SPARE_CONNECTIONS = 32 };
#define SPARE_SECONDS 3.0

typedef struct connection {
    http_request request; /* This comes first, so that a request's address is its connection's. */
    http_server *server;
    struct MHD_Connection *handle;
    socket_handle socket;
    bool is_spare, has_reply;
    size_t body_capacity;
    uint64_t received; /* the bytes of the body, whether they were kept or not */
    unsigned
        refusal; /* the status with which to refuse the request once its body has ended, or 0 */

    /* The server's lock guards these. */
    bool has_request;
    uint64_t memory;
    double deadline;
    struct connection *next;
} connection;

struct http_server {
    http_limits limits;
    http_handlers handlers;
    struct MHD_Daemon *daemon;
    os_thread watcher;
    atomic_bool is_stopping, is_out_of_time;

    os_mutex lock;
    os_condition has_ended;
    bool is_watching;
    connection *connections;
    http_load load;
    uint64_t open_requests; /* from their headers to the end of their replies */
};

/* ---- Limits ---- */

static void set_deadline(connection *self, double deadline) {
    mutex_lock(&self->server->lock);
    self->deadline = deadline;
    mutex_unlock(&self->server->lock);
}

static double transfer_deadline(const connection *self, double started, uint64_t size) {
    return started + self->server->limits.idle_seconds +
           fmin((double)size / MIN_BYTES_PER_SECOND, MAX_TRANSFER_SECONDS);
}

/* Sets the memory that a connection holds. */
static void hold_memory(connection *self, uint64_t size) {
    mutex_lock(&self->server->lock);
    self->server->load.memory += size - self->memory;
    self->memory = size;
    mutex_unlock(&self->server->lock);
}

bool reserve_memory(http_request *request, uint64_t size) {
    /* Each request may have this much whatever the others hold, so that large ones cannot stop
     * searches. */
    const uint64_t allowance = 256 * KIB;
    connection *self = (connection *)request;
    http_server *server = self->server;
    mutex_lock(&server->lock);
    const bool fits =
        server->load.memory + size <= server->limits.memory || self->memory + size <= allowance;
    if (fits) {
        server->load.memory += size;
        self->memory += size;
    }
    mutex_unlock(&server->lock);
    return fits;
}

static void *watch_deadlines(void *state) {
    http_server *server = state;
    mutex_lock(&server->lock);
    while (server->is_watching) {
        const double now = monotonic_seconds();
        for (connection *each = server->connections; each; each = each->next) {
            if (now <= each->deadline) continue;
            cut_connection(each->socket);
            each->deadline = INFINITY;
        }
        cmill_condition_wait_for(&server->has_ended, &server->lock, WATCH_SECONDS);
    }
    mutex_unlock(&server->lock);
    return NULL;
}

/* ---- Connections ---- */

static connection *open_connection(http_server *server, struct MHD_Connection *handle) {
    connection *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    self->server = server;
    self->handle = handle;
    self->socket =
        microhttpd.MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    self->request.client = peer_address(self->socket);
    mutex_lock(&server->lock);
    self->is_spare = server->load.connections >= server->limits.connections;
    server->load.connections += !self->is_spare;
    self->deadline =
        monotonic_seconds() + (self->is_spare ? SPARE_SECONDS : server->limits.idle_seconds);
    self->next = server->connections;
    server->connections = self;
    mutex_unlock(&server->lock);
    return self;
}

/* libmicrohttpd closes the socket only after this, so the watcher never cuts another by its number.
 */
static void close_connection(connection *self) {
    http_server *server = self->server;
    mutex_lock(&server->lock);
    connection **link = &server->connections;
    while (*link != self) link = &(*link)->next;
    *link = self->next;
    server->load.connections -= !self->is_spare;
    mutex_unlock(&server->lock);
    free(self);
}

static void on_connection(void *server, struct MHD_Connection *handle, void **context,
                          enum MHD_ConnectionNotificationCode code) {
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *context = open_connection(server, handle);
    else if (*context)
        close_connection(*context);
}

/* ---- Requests ---- */

const char *request_header(const http_request *request, const char *name) {
    const connection *self = (const connection *)request;
    return microhttpd.MHD_lookup_connection_value(self->handle, MHD_HEADER_KIND, name);
}

void add_reply_header(http_request *request, const char *name, const char *value) {
    reply_header *header = request->headers;
    while (header->name && header < request->headers + MAX_REPLY_HEADERS - 1) header++;
    header->name = name;
    snprintf(header->value, sizeof header->value, "%s", value);
}

bool is_request_wanted(const http_request *request) {
    const connection *self = (const connection *)request;
    return !atomic_load(&self->server->is_out_of_time) && !has_hung_up(self->socket);
}

static void drop_body(connection *self) {
    free(self->request.body);
    self->request.body = NULL;
    self->body_capacity = 0;
}

static enum MHD_Result send_reply(connection *self) {
    http_request *request = &self->request;
    http_server *server = self->server;
    drop_body(self);
    self->has_reply = true;
    hold_memory(self, request->reply_size);
    set_deadline(self, transfer_deadline(self, monotonic_seconds(), request->reply_size));
    if (server->handlers.note) server->handlers.note(server->handlers.state, request);
    struct MHD_Response *response = microhttpd.MHD_create_response_from_buffer(
        request->reply_size, request->reply, MHD_RESPMEM_PERSISTENT);
    if (!response) return MHD_NO;
    microhttpd.MHD_add_response_header(response, "Content-Type", request->content_type);
    microhttpd.MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    microhttpd.MHD_add_response_header(response, "Cache-Control", "no-store");
    if (request->status == MHD_HTTP_SERVICE_UNAVAILABLE)
        microhttpd.MHD_add_response_header(response, "Retry-After", "1");
    if (self->is_spare || atomic_load(&server->is_stopping))
        microhttpd.MHD_add_response_header(response, "Connection", "close");
    for (size_t i = 0; i < MAX_REPLY_HEADERS && request->headers[i].name; i++)
        microhttpd.MHD_add_response_header(response, request->headers[i].name,
                                           request->headers[i].value);
    const enum MHD_Result result =
        microhttpd.MHD_queue_response(self->handle, request->status, response);
    microhttpd.MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(connection *self, unsigned status, const char *reason) {
    const http_handlers *handlers = &self->server->handlers;
    handlers->refuse(handlers->state, &self->request, status, reason);
    return send_reply(self);
}

static enum MHD_Result refuse_body(connection *self, unsigned status) {
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        return refuse(self, status, "the server is holding too much for other requests; try again");
    char reason[100];
    snprintf(reason, sizeof reason, "the body is over the limit of %llu bytes; send less at a time",
             (unsigned long long)self->server->limits.body);
    return refuse(self, status, reason);
}

enum { TOO_LARGE = 413 };

static enum MHD_Result begin_request(connection *self, const char *method, const char *path) {
    http_server *server = self->server;
    const address_text client = self->request.client;
    self->request = (http_request){
        .method = method, .path = path, .client = client, .started = monotonic_seconds()};
    self->received = self->refusal = 0;
    self->has_reply = false;
    mutex_lock(&server->lock);
    self->has_request = true;
    server->open_requests++;
    self->deadline = self->request.started + server->limits.idle_seconds;
    mutex_unlock(&server->lock);
    if (!server->handlers.admit(server->handlers.state, &self->request)) return send_reply(self);
    if (atomic_load(&server->is_stopping))
        return refuse(self, MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping");
    if (self->is_spare && !self->request.is_light)
        return refuse(self, MHD_HTTP_SERVICE_UNAVAILABLE,
                      "the server has too many connections; try again");
    const char *length = request_header(&self->request, "Content-Length");
    if (length && strtoull(length, NULL, 10) > server->limits.body)
        return refuse_body(self, TOO_LARGE);
    return MHD_YES;
}

/* Memory is taken as the bytes arrive, so a client that only promises a large body holds none. */
static bool make_room(connection *self, size_t size) {
    if (size < self->body_capacity) return true;
    const size_t capacity = min_u64(size + size / 2 + 4096, self->server->limits.body + 1);
    if (!reserve_memory(&self->request, capacity - self->body_capacity)) return false;
    char *body = realloc(self->request.body, capacity);
    if (!body) return false;
    self->request.body = body;
    self->body_capacity = capacity;
    return true;
}

/* No reply can be sent in the middle of a body. One that is refused is therefore read and dropped,
 * and the connection is closed if it goes on and on. */
static enum MHD_Result take_bytes(connection *self, const char *bytes, size_t size) {
    http_request *request = &self->request;
    const http_limits *limits = &self->server->limits;
    if (request->is_light) return MHD_YES;
    self->received += size;
    set_deadline(self, fmin(monotonic_seconds() + limits->idle_seconds,
                            transfer_deadline(self, request->started, self->received)));
    if (self->received > limits->body)
        self->refusal = TOO_LARGE;
    else if (!self->refusal && !make_room(self, request->body_size + size))
        self->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
    if (self->refusal) {
        drop_body(self);
        hold_memory(self, 0);
        return self->received > 2 * limits->body + 64 * MIB ? MHD_NO : MHD_YES;
    }
    memcpy(request->body + request->body_size, bytes, size);
    request->body_size += size;
    request->body[request->body_size] = '\0';
    return MHD_YES;
}

static enum MHD_Result answer(connection *self) {
    http_server *server = self->server;
    if (self->refusal) return refuse_body(self, self->refusal);
    const bool counts = !self->request.is_light;
    mutex_lock(&server->lock);
    const bool has_room = !counts || server->load.requests < server->limits.requests;
    server->load.requests += counts && has_room;
    self->deadline = INFINITY;
    mutex_unlock(&server->lock);
    if (!has_room)
        return refuse(self, MHD_HTTP_SERVICE_UNAVAILABLE,
                      "the server has too many requests; try again");
    server->handlers.answer(server->handlers.state, &self->request);
    mutex_lock(&server->lock);
    server->load.requests -= counts;
    mutex_unlock(&server->lock);
    return send_reply(self);
}

/* libmicrohttpd calls this for the headers, then for each piece of the body, and then once more. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *handle, const char *path,
                                  const char *method, const char *version, const char *bytes,
                                  size_t *size, void **context) {
    (void)server;
    (void)version;
    if (!*context) {
        *context = microhttpd.MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
                       ->socket_context;
        return *context ? begin_request(*context, method, path) : MHD_NO;
    }
    const size_t taken = *size;
    *size = 0;
    return taken > 0 ? take_bytes(*context, bytes, taken) : answer(*context);
}

static void on_request_end(void *state, struct MHD_Connection *handle, void **context,
                           enum MHD_RequestTerminationCode code) {
    (void)handle;
    (void)code;
    http_server *server = state;
    connection *self = *context;
    if (!self) return;
    *context = NULL;
    if (!self->has_reply && server->handlers.note) {
        self->request.status = MHD_HTTP_REQUEST_TIMEOUT;
        server->handlers.note(server->handlers.state, &self->request);
    }
    drop_body(self);
    free(self->request.reply);
    self->request.reply = NULL;
    hold_memory(self, 0);
    mutex_lock(&server->lock);
    server->open_requests -= self->has_request;
    self->has_request = false;
    self->deadline = monotonic_seconds() + server->limits.idle_seconds;
    mutex_unlock(&server->lock);
}

/* Decoding is left to the handlers, so that %2F and %00 cannot change a path's shape. */
static size_t leave_encoded(void *state, struct MHD_Connection *handle, char *text) {
    (void)state;
    (void)handle;
    return strlen(text);
}

/* ---- The server ---- */

static void destroy(http_server *server) {
    mutex_lock(&server->lock);
    const bool has_watcher = server->is_watching;
    server->is_watching = false;
    condition_signal(&server->has_ended);
    mutex_unlock(&server->lock);
    if (has_watcher) thread_join(server->watcher);
    condition_destroy(&server->has_ended);
    mutex_destroy(&server->lock);
    free(server);
}

static cmill_status start_threads(http_server *server, socket_handle listener, cmill_error *error) {
    server->is_watching = true;
    if (!cmill_thread_start(&server->watcher, WORKER_STACK_SIZE, watch_deadlines, server)) {
        server->is_watching = false;
        return FAIL_MEMORY(error, "a thread");
    }
    /* Where cutting a silent connection does not free its thread, libmicrohttpd's limit does. */
    const unsigned silent_seconds =
        CUTTING_WAKES_THREADS ? 0 : (unsigned)server->limits.idle_seconds + 2;
    server->daemon = microhttpd.MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_POLL |
            MHD_USE_ITC,
        0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)server->limits.connections + SPARE_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)(48 * KIB), MHD_OPTION_THREAD_STACK_SIZE,
        (size_t)CONNECTION_STACK_SIZE, MHD_OPTION_CONNECTION_TIMEOUT, silent_seconds,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_NOTIFY_COMPLETED,
        on_request_end, server, MHD_OPTION_UNESCAPE_CALLBACK, leave_encoded, NULL, MHD_OPTION_END);
    return server->daemon ? CMILL_OK : FAIL(error, CMILL_ERROR_IO, "libmicrohttpd failed to start");
}

cmill_status http_server_start(http_server **server, socket_handle listener, http_limits limits,
                               http_handlers handlers, cmill_error *error) {
    *server = NULL;
    cmill_status status = load_microhttpd(error);
    http_server *self = status == CMILL_OK ? malloc(sizeof *self) : NULL;
    if (self) {
        *self = (http_server){.limits = limits,
                              .handlers = handlers,
                              .lock = MUTEX_INITIALIZER,
                              .has_ended = CONDITION_INITIALIZER};
        *server = self;
        status = start_threads(self, listener, error);
        if (status == CMILL_OK) return CMILL_OK;
        *server = NULL;
        destroy(self);
    }
    close_socket(listener);
    return status == CMILL_OK ? FAIL_MEMORY(error, "the server") : status;
}

static void wait_for_requests(http_server *server, double seconds) {
    for (const double end = monotonic_seconds() + seconds; monotonic_seconds() < end;) {
        mutex_lock(&server->lock);
        const bool is_idle = server->open_requests == 0;
        mutex_unlock(&server->lock);
        if (is_idle) return;
        sleep_nanoseconds(5000000);
    }
}

bool http_server_stop(http_server *server, double seconds) {
    if (!server) return true;
    atomic_store(&server->is_stopping, true);
    /* On Windows a listener cannot be cut, and new clients would be left waiting. So the server
     * goes on accepting them there, and tells them that it is stopping. */
    const socket_handle listener =
        CUTTING_WAKES_THREADS ? microhttpd.MHD_quiesce_daemon(server->daemon) : MHD_INVALID_SOCKET;
    if (listener != MHD_INVALID_SOCKET) cut_connection(listener);
    wait_for_requests(server, seconds);
    atomic_store(&server->is_out_of_time, true);
    wait_for_requests(server, 3); /* Those that give up can still say so. */
    if (http_server_load(server).requests > 0) return false;
    microhttpd.MHD_stop_daemon(server->daemon);
    if (listener != MHD_INVALID_SOCKET) close_socket(listener);
    destroy(server);
    return true;
}

http_load http_server_load(http_server *server) {
    mutex_lock(&server->lock);
    const http_load load = server->load;
    mutex_unlock(&server->lock);
    return load;
}
