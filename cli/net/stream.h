/* A channel as a stream of bytes, over TCP or TLS. */
#ifndef CMILL_CLI_NET_STREAM_H
#define CMILL_CLI_NET_STREAM_H

#include "net/channel.h"

/* channel_release hangs up. These three run without the lock. */
cmill_status stream_connect(channel *self, cmill_error *error);
cmill_status stream_send(channel *self, const char *bytes, size_t size, cmill_error *error);

/* Waits a moment for bytes, and less if it is woken; *size is 0 if none came. */
cmill_status stream_receive(channel *self, char *bytes, size_t capacity, size_t *size,
                            cmill_error *error);

/* From another thread. */
void stream_wake(channel *self);

#endif
