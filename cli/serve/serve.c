/* The command `serve`: its options, its start, and its orderly stop. */
#include "serve/serve.h"

#include "framework/arguments.h"
#include "framework/failure.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/resource_use.h"
#include "os/resources.h"
#include "os/signals.h"
#include "serve/routes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* After a stop signal, the requests in progress have this long to finish. */
#define STOPPING_SECONDS 10.0

/* At most this many collections stay open. Each holds its centroids in memory, some files, and one
 * more file for each request that has ever used it at the same time. */
enum { MAX_OPEN_COLLECTIONS = 256, FILES_PER_COLLECTION = 16 };

static cmill_status read_limits(const invocation *use, http_limits *limits) {
    *limits =
        (http_limits){.body = 100 * MIB, .connections = 512, .requests = 128, .idle_seconds = 30};
    TRY(read_size(use, "--max-body", &limits->body));
    if (limits->body > 4096 * MIB) return FAIL_INPUT(use->error, "--max-body may be at most 4G");
    limits->memory = max_u64(8 * limits->body, 256 * MIB);
    TRY(read_size(use, "--max-request-memory", &limits->memory));
    TRY(read_integer(use, "--max-connections", 1, 16384, &limits->connections));
    TRY(read_integer(use, "--max-requests", 1, 16384, &limits->requests));
    return read_seconds(use, "--idle-timeout", &limits->idle_seconds);
}

/* Reads who may come in. It fails before anything listens if that would be anyone, by accident. */
static cmill_status read_access(const invocation *use, service *self, address_text *address) {
    const char *host = option_value(use, "--host"), *key_file = option_value(use, "--api-key-file");
    const bool is_open = option_value(use, "--no-auth") != NULL;
    self->names =
        (own_names){.host = host ? host : "127.0.0.1", .names = option_value(use, "--allow-host")};
    if (key_file && is_open)
        return FAIL_INPUT(use->error, "give --api-key-file or --no-auth, not both");
    if (key_file) TRY(read_api_keys(&self->keys, key_file, use->error));
    TRY(resolve_listening_host(self->names.host, address, &self->names.is_loopback, use->error));
    if (self->names.is_loopback || key_file || is_open) return CMILL_OK;
    return FAIL_INPUT(use->error,
                      "other machines can reach " QUOTED_FORMAT
                      "; give --api-key-file, or --no-auth to let "
                      "anyone there read and delete everything",
                      self->names.host);
}

/* The library warns on the thread of whichever request is at work. */
static bool log_warning(const char *message, void *state) {
    const service *self = state;
    log_event(self->log, "warning", NULL, "warning: %s", message);
    return true;
}

static cmill_status start(invocation *use, service *self) {
    http_limits limits;
    address_text address;
    uint64_t port = 8080;
    TRY(read_limits(use, &limits));
    TRY(read_integer(use, "--port", 0, UINT16_MAX, &port));
    TRY(read_access(use, self, &address));
    uint64_t threads = cmill_usable_cpus("");
    TRY(read_integer(use, "--threads", 1, CMILL_MAX_THREADS, &threads));
    TRY(cmill_context_require_devices(use->context, use->error));
    const uint64_t max_open = min_u64(
        raise_open_file_limit() / (FILES_PER_COLLECTION + limits.requests), MAX_OPEN_COLLECTIONS);
    const char *root = option_value(use, "--root");
    TRY(catalog_open(&self->catalog, root, use->context, max_u64(max_open, 2), use->error));
    expect_mapped_files(root, NULL);
    limit_idle_memory((unsigned)threads);
    TRY(search_queue_open(&self->searches, threads, use->error));
    TRY(log_open(&self->log, use->json, use->error));
    use->hold_warning = log_warning;
    use->hold_state = self;

    listening_socket listener;
    TRY(listen_on(&listener, address.text, (uint16_t)port, use->error));
    defer_first_stop_signal();
    TRY(http_server_start(&self->server, listener.handle, limits, service_handlers(self),
                          use->error));
    log_event(self->log, "listening", json_pack("{s:s}", "url", listener.url), "listening on %s",
              listener.url);
    atomic_store(&self->logs_requests, !option_value(use, "--quiet"));
    return CMILL_OK;
}

static cmill_status serve(invocation *use) {
    service *self = calloc(1, sizeof *self);
    if (!self) return FAIL_MEMORY(use->error, "the server");
    self->metrics.lock = (os_mutex)MUTEX_INITIALIZER;
    uint64_t seed = fresh_seed();
    atomic_store(&self->last_request_id, next_random(&seed));
    const cmill_status status = start(use, self);
    while (status == CMILL_OK && !pending_stop_signal()) sleep_nanoseconds(50000000);
    atomic_store(&self->is_stopping, true);
    /* A write that is cut off has not been confirmed, and leaves its collection whole. */
    if (!http_server_stop(self->server, STOPPING_SECONDS)) exit_without_cleanup(0);
    search_queue_close(self->searches);
    catalog_close(&self->catalog);
    use->hold_warning = NULL;
    if (status == CMILL_OK) log_event(self->log, "stopped", NULL, "stopped");
    if (!log_close(self->log)) exit_without_cleanup(0);
    free(self);
    return status;
}

const command serve_command = {
    .name = "serve",
    .summary = "Serve the collections in a folder over HTTP, with next-plaid's API",
    .options =
        (const option[]){
            {"--root", "DIR", "the folder that has a folder for each collection",
             OPTION_REQUIRED | OPTION_ONCE},
            {"--host", "ADDRESS", "where to listen (default: 127.0.0.1)", OPTION_ONCE},
            {"--port", "N", "the port; 0 takes a free one (default: 8080)", OPTION_ONCE},
            {"--api-key-file", "FILE", "the keys that clients must send, one on each line",
             OPTION_ONCE},
            {"--no-auth", NULL, "ask for no key, although other machines can connect", 0},
            {"--allow-host", "NAMES", "more names for this server, if it has no key; use commas",
             OPTION_ONCE},
            {"--max-body", "SIZE", "the largest body of a request (default: 100M)", 0},
            {"--max-request-memory", "SIZE", "for all bodies and replies (default: 8 x --max-body)",
             0},
            {"--max-connections", "N", "the most open connections (default: 512)", 0},
            {"--max-requests", "N", "the most requests that are worked on at once (default: 128)",
             0},
            {"--idle-timeout", "S", "close a connection that is silent this long (default: 30)", 0},
            {"--config", "FILE", "more options, a NAME = VALUE on each line", OPTION_ONCE},
            {0},
        },
    .run = serve,
};
