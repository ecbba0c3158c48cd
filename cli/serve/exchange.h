/* An exchange is one request that is being answered: its parsed body, its reply so far, and how it
 * may have failed. */
#ifndef CMILL_CLI_SERVE_EXCHANGE_H
#define CMILL_CLI_SERVE_EXCHANGE_H

#include "net/http_server.h"
#include "serve/body.h"

enum { MAX_NAME_BYTES = 200 };

/* A request that only reads is given up after this long. */
#define MAX_REQUEST_SECONDS 300.0

/* This is defined in service.h. */
typedef struct service service;

/* An exchange points into itself, so the struct must not be copied. */
typedef struct {
    service *service;
    http_request *request;
    char name[MAX_NAME_BYTES + 1]; /* of the collection in the path, or empty */
    request_body body;
    cmill_run run; /* for the library; it cancels a call whose answer is no longer wanted */

    size_t reply_capacity;
    bool is_reply_cut; /* Memory ran out, so the reply will be a failure. */

    cmill_error error;
    const char *code; /* If a failure sets this, the request's status goes with it. */
} exchange;

void begin_exchange(exchange *self, service *owner, http_request *request);

/* Replaces the reply by an error, unless `status` is CMILL_OK, and frees what the exchange holds.
 */
void end_exchange(exchange *self, cmill_status status);

cmill_status read_body(exchange *self);

/* Fails with a particular HTTP status and one of next-plaid's codes. Any other failure gets those
 * from the library's status and cause. */
#define FAIL_HTTP(self, http_status, http_code, ...)                                               \
    ((self)->request->status = (http_status), (self)->code = (http_code),                          \
     FAIL_INPUT(&(self)->error, __VA_ARGS__))

/* Fails unless a collection, if it has a width yet, has this one. */
cmill_status check_width(exchange *self, size_t given, size_t wanted);

/* ---- The reply ---- */

/* These append to the reply. They do nothing once memory has run out. */
void reply_bytes(exchange *self, const char *bytes, size_t size);
void reply_format(exchange *self, const char *format, ...) PRINTF_LIKE(2, 3);
/* This appends a value as JSON, and releases it. NULL means that memory ran out. */
void reply_json(exchange *self, json_t *value);
/* This appends a number that a client will read as a float. */
void reply_score(exchange *self, double score);

#endif
