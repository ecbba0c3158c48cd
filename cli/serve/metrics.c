/* Keeps the counts of requests by route. A label is never a client's text, so their number is
 * fixed. */
#include "serve/metrics.h"

#include <inttypes.h>
#include <math.h>

/* Any other status is counted as the last. */
static const unsigned STATUSES[COUNTED_STATUSES] = {200, 202, 400, 401, 403, 404,
                                                    405, 408, 409, 413, 503, 500};

static const double DURATIONS[DURATION_BUCKETS] = {
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, INFINITY};

void count_request(service_metrics *self, size_t route, const char *method, const char *path,
                   unsigned status, double seconds) {
    size_t kind = 0, bucket = 0;
    while (kind < COUNTED_STATUSES - 1 && STATUSES[kind] != status) kind++;
    while (bucket < DURATION_BUCKETS - 1 && seconds > DURATIONS[bucket]) bucket++;
    mutex_lock(&self->lock);
    route_metrics *counts = &self->routes[route];
    counts->method = method;
    counts->path = path;
    counts->by_status[kind]++;
    counts->by_duration[bucket]++;
    counts->seconds += seconds;
    mutex_unlock(&self->lock);
}

void count_commit(service_metrics *self, uint64_t writes) {
    mutex_lock(&self->lock);
    self->writes += writes;
    self->commits++;
    mutex_unlock(&self->lock);
}

void reply_metric_heading(exchange *self, const char *name, const char *type, const char *help) {
    reply_format(self, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

#define LABELS "method=\"%s\",route=\"%s\""

static void reply_durations(exchange *self, const route_metrics *route) {
    static const char name[] = "checkmill_request_duration_seconds";
    uint64_t count = 0;
    for (size_t bucket = 0; bucket < DURATION_BUCKETS; bucket++) {
        count += route->by_duration[bucket];
        reply_format(self, "%s_bucket{" LABELS ",le=\"", name, route->method, route->path);
        if (bucket < DURATION_BUCKETS - 1)
            reply_format(self, "%g\"} %" PRIu64 "\n", DURATIONS[bucket], count);
        else
            reply_format(self, "+Inf\"} %" PRIu64 "\n", count);
    }
    reply_format(self, "%s_sum{" LABELS "} %.9g\n", name, route->method, route->path,
                 route->seconds);
    reply_format(self, "%s_count{" LABELS "} %" PRIu64 "\n", name, route->method, route->path,
                 count);
}

void reply_metrics(exchange *self, service_metrics *metrics) {
    mutex_lock(&metrics->lock);
    const route_metrics *const end = metrics->routes + MAX_ROUTES;
    reply_metric_heading(self, "checkmill_requests_total", "counter",
                         "Requests that were answered.");
    for (const route_metrics *route = metrics->routes; route < end; route++)
        for (size_t kind = 0; kind < COUNTED_STATUSES; kind++)
            if (route->by_status[kind] > 0)
                reply_format(self,
                             "checkmill_requests_total{" LABELS ",status=\"%u\"} %" PRIu64 "\n",
                             route->method, route->path, STATUSES[kind], route->by_status[kind]);
    reply_metric_heading(self, "checkmill_request_duration_seconds", "histogram",
                         "The time from a request's headers to its reply.");
    for (const route_metrics *route = metrics->routes; route < end; route++)
        if (route->path) reply_durations(self, route);
    reply_metric_heading(self, "checkmill_writes_total", "counter", "Changes that were committed.");
    reply_format(self, "checkmill_writes_total %" PRIu64 "\n", metrics->writes);
    reply_metric_heading(self, "checkmill_commits_total", "counter",
                         "The commits that those shared.");
    reply_format(self, "checkmill_commits_total %" PRIu64 "\n", metrics->commits);
    mutex_unlock(&metrics->lock);
}
