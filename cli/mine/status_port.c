/* Parses --api-bind, and handles the status port's requests. The handlers run on the HTTP server's
 * threads, and take the miner's lock only to format a reply. */
#include "mine/status_port.h"

#include "framework/arguments.h"
#include "mine/metrics.h"
#include "mine/status.h"
#include "net/http_server.h"
#include "os/streams.h"

#include <stdlib.h>
#include <string.h>

enum { OK = 200, FORBIDDEN = 403, NOT_FOUND = 404, NOT_ALLOWED = 405, UNAVAILABLE = 503 };

cmill_status status_port_configure(status_port *self, miner *owner) {
    const invocation *use = owner->use;
    *self = (status_port){
        .miner = owner,
        .names = {.host = self->host, .names = option_value(use, "--api-allow-host")}};
    const char *text = option_value(use, "--api-bind");
    if (!text) return CMILL_OK;
    const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
    const char *host = colon ? text : "127.0.0.1";
    size_t length = colon ? (size_t)(colon - text) : strlen(host);
    if (length >= 2 && host[0] == '[' && host[length - 1] == ']') {
        host++;
        length -= 2;
    }
    const unsigned long port = strtoul(digits, NULL, 10);
    if (length == 0 || length >= sizeof self->host || !*digits ||
        digits[strspn(digits, "0123456789")] || port > UINT16_MAX)
        return FAIL_INPUT(use->error,
                          "--api-bind " QUOTED_FORMAT
                          " is not valid; give HOST:PORT, such as 127.0.0.1:4067",
                          text);
    memcpy(self->host, host, length);
    self->port = (uint16_t)port;
    return CMILL_OK;
}

/* Takes over `text`, which is NULL if memory ran out. */
static void set_reply(http_request *request, unsigned status, const char *type, char *text) {
    request->status = text ? status : UNAVAILABLE;
    request->content_type = type;
    request->reply = text;
    request->reply_size = text ? strlen(text) : 0;
}

static void refuse(void *state, http_request *request, unsigned status, const char *reason) {
    (void)state;
    set_reply(request, status, "text/plain", strdup(reason));
}

static bool admit(void *state, http_request *request) {
    const status_port *self = state;
    if (is_foreign_request(&self->names, request_header(request, "Host"),
                           request_header(request, "Origin"))) {
        refuse(state, request, FORBIDDEN,
               "the Host or the Origin is foreign; --api-allow-host adds names\n");
    } else if (strcmp(request->method, "GET") != 0 && strcmp(request->method, "HEAD") != 0) {
        add_reply_header(request, "Allow", "GET, HEAD");
        refuse(state, request, NOT_ALLOWED, "this port is read-only\n");
    } else if (strcmp(request->path, "/status") != 0 && strcmp(request->path, "/metrics") != 0) {
        refuse(state, request, NOT_FOUND, "ask for /status or /metrics\n");
    } else {
        return true;
    }
    return false;
}

static void answer(void *state, http_request *request) {
    miner *owner = ((status_port *)state)->miner;
    miner_lock(owner);
    if (strcmp(request->path, "/status") == 0)
        set_reply(request, OK, "application/json", format_status(owner));
    else
        set_reply(request, OK, "text/plain; version=0.0.4", capture_text(write_metrics, owner));
    miner_unlock(owner);
}

cmill_status status_port_start(status_port *self) {
    if (!*self->host) return CMILL_OK;
    cmill_error *error = self->miner->use->error;
    listening_socket listener;
    TRY(cmill_fail_in(error, listen_on(&listener, self->host, self->port, error), "--api-bind"));
    self->names.is_loopback = listener.is_loopback;
    const http_limits limits = {
        .body = KIB, .memory = 16 * MIB, .connections = 16, .requests = 16, .idle_seconds = 10};
    const http_handlers handlers = {
        .admit = admit, .answer = answer, .refuse = refuse, .state = self};
    TRY(http_server_start(&self->server, listener.handle, limits, handlers, error));
    snprintf(self->url, sizeof self->url, "%s", listener.url);
    return CMILL_OK;
}

void status_port_stop(status_port *self) {
    if (!self->server) return;
    miner_unlock(self->miner);
    http_server_stop(self->server, 0);
    miner_lock(self->miner);
    self->server = NULL;
}
