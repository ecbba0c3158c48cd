/* Makes HTTP requests whose replies are JSON, and are limited in size and time. */
#ifndef CMILL_CLI_NET_HTTP_H
#define CMILL_CLI_NET_HTTP_H

#include "net/channel.h"
#include "net/json_reader.h"

enum { MAX_REPLY_SIZE = 1 << 20 }; /* in bytes, headers included */
enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_REQUEST_TIMEOUT = 408,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_SERVER_ERROR = 500
};

typedef struct {
    const char *path;
    const char *body;     /* the JSON to POST, or NULL for a GET */
    const char *header;   /* one extra header line, or NULL */
    double timeout;       /* in seconds; 0 for the channel's */
    double grace_seconds; /* how long the reply is still awaited once the owner starts to stop */
} http_request;

typedef struct {
    long status;
    time_t date;       /* from the Date header; 0 or less if there was none */
    json_t *json;      /* for the caller to release; NULL if the body is not JSON */
    cmill_error fault; /* why the body is not JSON */
} http_reply;

/* Sends a request and waits for its reply, with the owner's lock released. It succeeds if a whole
 * reply came, whatever the reply's HTTP status is. If the server has asked for a pause with
 * Retry-After, that comes first. The channel's secrets are hidden in the reply's error message. */
cmill_status http_call(channel *self, http_request request, http_reply *reply, cmill_error *error);

/* Returns the error message in a reply's JSON, or NULL if there is none. */
const char *http_error_message(const http_reply *reply);

/* Fails unless the reply has status 200 and a JSON body. The message quotes any that the server
 * gave. */
cmill_status http_require_json(const http_reply *reply, cmill_error *error);

#endif
