/* Solo mining, over an Ergo node's HTTP API. */
#ifndef CMILL_CLI_MINE_ERGO_NODE_H
#define CMILL_CLI_MINE_ERGO_NODE_H

#include "mine/ergo/dispatcher.h"
#include "net/channel.h"

typedef struct {
    ergo_board *board;
    server_url url;
    channel http;
    char key_header[256]; /* empty for none */

    unsigned failures;
    double last_candidate;
    bool has_previous; /* a node still takes a nonce for the candidate before the present one */
    uint8_t previous_msg[32];
    bool has_answered; /* since the last candidate: that may have ended both */
    bool has_find;     /* which has not been answered yet */
    ergo_find find;
} ergo_node;

/* `api_key` may be NULL. */
cmill_status node_open(ergo_node *self, const char *url, const char *api_key, cmill_error *error);

void serve_node(void *state);

#endif
