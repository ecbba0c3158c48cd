/* The state that all of the server's requests share. */
#ifndef CMILL_CLI_SERVE_SERVICE_H
#define CMILL_CLI_SERVE_SERVICE_H

#include "net/foreign_requests.h"
#include "serve/api_keys.h"
#include "serve/catalog.h"
#include "serve/log.h"
#include "serve/metrics.h"
#include "serve/search_queue.h"

struct service {
    catalog catalog;
    api_keys keys; /* If there are none, only requests that are not foreign get in. */
    own_names names;
    event_log *log;
    atomic_bool
        logs_requests; /* It is set only once the first line, which has the URL, is in the log. */
    service_metrics metrics;
    search_queue *searches;
    atomic_size_t pending_writes; /* those that are in a queue or are being made */
    http_server *server;
    atomic_bool is_stopping;
    atomic_uint_fast64_t last_request_id;
};

#endif
