/* Mines solo, over an Ergo node's HTTP API. The node's job is called a candidate. */
#ifndef CMILL_CLI_MINE_ERGO_NODE_H
#define CMILL_CLI_MINE_ERGO_NODE_H

#include "mine/ergo/dispatcher.h"
#include "net/channel.h"

typedef struct {
    ergo_dispatcher *dispatcher;
    server_url url;
    channel http;
    char key_header[256]; /* the header with the API key, or empty */

    unsigned failures;     /* in a row */
    double last_candidate; /* when one was last fetched, by the monotonic clock */
    /* A node still accepts a nonce for the candidate before its current one, so that is kept
     * too. */
    bool has_previous;
    uint8_t previous_msg[32];
    /* This is set if the node has answered a find since the last fetch, which may have ended both
     * candidates. */
    bool has_answered;
    /* This is set while `find` has been taken from the dispatcher and not yet answered. */
    bool has_find;
    ergo_find find;
} ergo_node;

/* Checks the URL and the key, and opens the channel. `api_key` may be NULL. */
cmill_status node_open(ergo_node *self, const char *url, const char *api_key, cmill_error *error);

/* This is the thread that polls the node and sends it the finds. `state` is the ergo_node. */
void serve_node(void *state);

#endif
