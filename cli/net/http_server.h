/* An HTTP server on libmicrohttpd, with a thread for each connection. It gathers each request's
 * body, and keeps clients within limits on size, number, memory and time. What the requests mean is
 * left to its handlers. */
#ifndef CMILL_CLI_NET_HTTP_SERVER_H
#define CMILL_CLI_NET_HTTP_SERVER_H

#include "os/socket.h"

typedef struct {
    uint64_t body;        /* the bytes of one request's body */
    uint64_t memory;      /* the bytes of all bodies, replies and reservations together */
    uint64_t connections; /* More are answered with 503, and closed. */
    uint64_t requests;    /* the requests that are being worked on at once */
    /* A connection is closed if it is silent for this long, or takes this long over its headers. A
     * body or a reply may take this long, and a second more for each 128 KiB, up to five minutes.
     */
    double idle_seconds;
} http_limits;

enum { MAX_REPLY_HEADERS = 4 };

typedef struct {
    const char *name;
    char value[96];
} reply_header;

typedef struct {
    /* The path has no query, and its percent signs have not been decoded. */
    const char *method, *path;
    address_text client;
    double started; /* by monotonic_seconds, when the headers had arrived */
    char
        *body; /* NULL, or followed by a NUL. A handler may change it, or free it and leave NULL. */
    size_t body_size;

    /* The handlers set these. The server frees `reply`. */
    unsigned status;
    const char *content_type;
    char *reply;
    size_t reply_size;
    reply_header headers[MAX_REPLY_HEADERS];
    bool is_light;     /* It is answered however many others are being worked on, and any body is
                          dropped. */
    const void *route; /* for the handlers' own use */
} http_request;

/* Each function is called on the connection's thread, with `state`. */
typedef struct {
    /* This sees the headers first. To refuse the request unread, it sets a reply and returns false.
     */
    bool (*admit)(void *state, http_request *request);
    /* This sets the reply, once the body has arrived. */
    void (*answer)(void *state, http_request *request);
    /* This sets the reply to a request that is past a limit. */
    void (*refuse)(void *state, http_request *request, unsigned status, const char *reason);
    /* This is told of each reply, before it is sent, and with the status 408 of each request whose
     * body never ended. It may be NULL. */
    void (*note)(void *state, const http_request *request);
    void *state;
} http_handlers;

typedef struct http_server http_server;

/* Starts to answer. The server takes the socket over, even if this fails. *server is set before any
 * handler is called, and is NULL after a failure. */
cmill_status http_server_start(http_server **server, socket_handle listener, http_limits limits,
                               http_handlers handlers, cmill_error *error);

/* Takes no more requests, and waits up to `seconds` for those in progress. It then tells the rest
 * that they are unwanted, and frees the server, which may be NULL. It returns false, and frees
 * nothing, if a handler is still at work a few seconds later. The process should then exit. */
bool http_server_stop(http_server *server, double seconds);

typedef struct {
    uint64_t connections, requests, memory;
} http_load;

http_load http_server_load(http_server *server);

/* ---- For handlers ---- */

/* Returns the value of one of the request's headers, or NULL. */
const char *request_header(const http_request *request, const char *name);

/* Adds a header to the reply. `name` must be a literal, and `value` must be safe in a header. */
void add_reply_header(http_request *request, const char *name, const char *value);

/* Counts memory against the limit until the reply is made. Returns false if there is too little. */
bool reserve_memory(http_request *request, uint64_t size);

/* Returns whether to go on working: the client is still there, and the server is not ending. */
bool is_request_wanted(const http_request *request);

#endif
