/* Uses a channel as a plain stream of bytes, over TCP or TLS. Connecting, sending and receiving all
 * release the owner's lock while they wait. */
#ifndef CMILL_CLI_NET_STREAM_H
#define CMILL_CLI_NET_STREAM_H

#include "net/channel.h"

/* Connects to the server. channel_release closes the connection. */
cmill_status stream_connect(channel *self, cmill_error *error);

/* Sends all the bytes, or fails if the server does not take them within the channel's timeout. */
cmill_status stream_send(channel *self, const char *bytes, size_t size, cmill_error *error);

/* Receives the bytes that have arrived, and waits up to 0.1 s if there are none. It sets *size to 0
 * if none came. */
cmill_status stream_receive(channel *self, char *bytes, size_t capacity, size_t *size,
                            cmill_error *error);

/* Ends the wait of stream_receive early. Any thread may call it. */
void stream_wake(channel *self);

#endif
