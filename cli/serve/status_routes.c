/* The routes that describe the server itself. */
#include "framework/output.h"
#include "os/resource_use.h"
#include "serve/handlers.h"
#include "serve/service.h"

#include <string.h>

/* /health must stay quick, so it describes only this many collections. */
enum { MAX_DESCRIBED = 128 };

/* The build makes this from openapi.json. */
extern const char openapi_text[];

/* Returns an array that describes the first `max_count` of these collections that have documents,
 * and releases `names`. */
static json_t *describe_indices(exchange *self, json_t *names, size_t max_count) {
    json_t *descriptions = names ? json_array() : NULL;
    for (size_t i = 0; i < min_u64(json_array_size(names), max_count); i++) {
        json_t *description;
        (void)describe_listed_index(self, json_string_value(json_array_get(names, i)),
                                    &description);
        if (description) descriptions = with_item(descriptions, description);
    }
    json_decref(names);
    return descriptions;
}

cmill_status get_health(exchange *self) {
    service *owner = self->service;
    catalog *collections = &owner->catalog;
    /* Anyone may ask whether the server is up, but only a client with a key learns what it holds.
     */
    const bool is_trusted =
        owner->keys.count == 0 ||
        bears_api_key(&owner->keys, request_header(self->request, "Authorization"));
    json_t *indices = json_array();
    if (is_trusted) {
        json_decref(indices);
        json_t *names = catalog_names(collections, &self->error);
        if (!names) return CMILL_ERROR_IO;
        indices = describe_indices(self, names, MAX_DESCRIBED);
    }
    reply_json(self,
               json_pack("{s:s, s:s, s:I, s:o, s:I, s:o, s:[]}", "status", "healthy", "version",
                         cmill_version(), "loaded_indices", (json_int_t)json_array_size(indices),
                         "index_dir", json_escaped(is_trusted ? collections->root : ""),
                         "memory_usage_bytes", (json_int_t)(is_trusted ? resident_bytes() : 0),
                         "indices", indices, "updates"));
    return CMILL_OK;
}

static void reply_one_metric(exchange *self, const char *name, const char *type, const char *help,
                             double value) {
    reply_metric_heading(self, name, type, help);
    reply_format(self, "%s %.15g\n", name, value);
}

/* A collection's name has no character that a label would have to escape. */
static void reply_sizes(exchange *self, const json_t *indices, const char *name, const char *key,
                        const char *help) {
    reply_metric_heading(self, name, "gauge", help);
    for (size_t i = 0; i < json_array_size(indices); i++) {
        const json_t *each = json_array_get(indices, i);
        reply_format(self, "%s{index=\"%s\"} %lld\n", name,
                     json_string_value(json_object_get(each, "name")),
                     json_integer_value(json_object_get(each, key)));
    }
}

cmill_status get_metrics(exchange *self) {
    service *owner = self->service;
    self->request->content_type = "text/plain; version=0.0.4; charset=utf-8";
    reply_metrics(self, &owner->metrics);
    const http_load load = http_server_load(owner->server);
    reply_one_metric(self, "checkmill_connections", "gauge", "Connections that are open.",
                     (double)load.connections);
    reply_one_metric(self, "checkmill_requests_in_flight", "gauge",
                     "Requests that are being worked on.", (double)load.requests);
    reply_one_metric(self, "checkmill_writes_pending", "gauge",
                     "Changes that are waiting or being made.",
                     (double)atomic_load(&owner->pending_writes));
    reply_one_metric(self, "checkmill_request_memory_bytes", "gauge",
                     "Memory held for bodies and replies.", (double)load.memory);
    reply_one_metric(self, "process_resident_memory_bytes", "gauge",
                     "Memory in use, mapped files included.", (double)resident_bytes());
    reply_one_metric(self, "process_cpu_seconds_total", "counter", "Processor time used.",
                     processor_seconds());
    json_t *indices = describe_indices(self, catalog_open_names(&owner->catalog), SIZE_MAX);
    reply_sizes(self, indices, "checkmill_documents", "num_documents",
                "Documents in each open index.");
    reply_sizes(self, indices, "checkmill_tokens", "num_embeddings", "Tokens in each open index.");
    json_decref(indices);
    return CMILL_OK;
}

cmill_status get_openapi(exchange *self) {
    reply_bytes(self, openapi_text, strlen(openapi_text));
    return CMILL_OK;
}

cmill_status refuse_without_model(exchange *self) {
    return FAIL_HTTP(
        self, 400, "MODEL_NOT_LOADED",
        "No model is loaded: this server takes vectors. Encode the texts first, with PyLate for "
        "example.");
}
