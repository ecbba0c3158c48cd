/* Keeps passwords and keys out of messages and of the protocol log, even if a server repeats
 * them. */
#ifndef CMILL_CLI_NET_SECRETS_H
#define CMILL_CLI_NET_SECRETS_H

#include "net/channel.h"

#define HIDDEN "[hidden]"

/* Adds a secret to those of the channel. One of fewer than four bytes is ignored, since it would be
 * found in ordinary words. */
void channel_keep_secret(channel *self, const char *secret);

/* Adds the parts of a URL that may be keys: its login, and the long words of its path and query. */
void channel_keep_url_secrets(channel *self, const server_url *url);

/* Returns a copy of `text` with HIDDEN for each secret, for the caller to free. Returns NULL if
 * memory ran out. */
char *channel_hide_secrets(const channel *self, const char *text);

/* Passes a message to the owner's protocol log, if it has one. `heading` may be empty. */
void channel_trace(const channel *self, bool is_sent, const char *heading, const char *bytes,
                   size_t size);

#endif
