/* One HTTP request, whose reply is bounded in size and time. */
#ifndef CMILL_CLI_NET_HTTP_H
#define CMILL_CLI_NET_HTTP_H

#include "net/channel.h"
#include "net/json_reader.h"

enum { LARGEST_REPLY = 1 << 20 }; /* bytes, headers included */
enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_REQUEST_TIMEOUT = 408,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_SERVER_ERROR = 500
};

typedef struct {
    const char *path;
    const char *body;   /* JSON to post; NULL to get */
    const char *header; /* one more, or NULL */
    double timeout;     /* 0 for the miner's */
    double patience;    /* how long after a stop it is still waited for */
} http_request;

typedef struct {
    long status;
    time_t date;       /* the server's clock; not above 0 if it gave none */
    json_t *json;      /* for the caller to release; NULL if the body is not JSON */
    cmill_error fault; /* why it is not */
} http_reply;

/* Fails if no whole reply came, whatever its status. Runs without the lock. */
cmill_status http_call(channel *self, http_request request, http_reply *reply, cmill_error *error);

/* What the server said of a failure, if it said so in JSON; otherwise NULL. */
const char *http_complaint(const http_reply *reply);

/* Fails, quoting any complaint, unless the reply is a success in JSON. */
cmill_status http_require_json(const http_reply *reply, cmill_error *error);

#endif
