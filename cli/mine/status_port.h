/* Answers GET /status and GET /metrics on the address that --api-bind names. No request can change
 * anything. */
#ifndef CMILL_CLI_MINE_STATUS_PORT_H
#define CMILL_CLI_MINE_STATUS_PORT_H

#include "mine/miner.h"
#include "net/foreign_requests.h"

typedef struct {
    miner *miner;
    char host[256]; /* empty if the option was not given */
    uint16_t port;
    own_names names;
    struct http_server *server;
    char url[96]; /* empty until it listens */
} status_port;

/* Reads the options, without listening yet. */
cmill_status status_port_configure(status_port *self, miner *owner);

/* Starts to answer, if --api-bind was given. */
cmill_status status_port_start(status_port *self);

/* Stops answering, with the lock released meanwhile. It is harmless on a zeroed struct. */
void status_port_stop(status_port *self);

#endif
