/* Counts the server's requests and commits, and writes them in Prometheus's text format. */
#ifndef CMILL_CLI_SERVE_METRICS_H
#define CMILL_CLI_SERVE_METRICS_H

#include "os/thread.h"
#include "serve/exchange.h"

enum { MAX_ROUTES = 32, COUNTED_STATUSES = 12, DURATION_BUCKETS = 14 };

typedef struct {
    const char *method, *path; /* NULL until the route has had a request */
    uint64_t by_status[COUNTED_STATUSES];
    uint64_t by_duration[DURATION_BUCKETS]; /* each request is in only the first that holds it */
    double seconds;
} route_metrics;

typedef struct {
    os_mutex lock;
    route_metrics routes[MAX_ROUTES];
    uint64_t writes, commits;
} service_metrics;

/* Counts a request. `method` and `path` are literals that describe the route numbered `route`. */
void count_request(service_metrics *self, size_t route, const char *method, const char *path,
                   unsigned status, double seconds);

void count_commit(service_metrics *self, uint64_t writes);

/* Writes the metrics as the reply. */
void reply_metrics(exchange *self, service_metrics *metrics);

/* Writes the two lines that introduce a metric. */
void reply_metric_heading(exchange *self, const char *name, const char *type, const char *help);

#endif
