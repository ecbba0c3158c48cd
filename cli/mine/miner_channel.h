/* Connects a miner to the network code in net/, which knows nothing of miners. */
#ifndef CMILL_CLI_MINE_MINER_CHANNEL_H
#define CMILL_CLI_MINE_MINER_CHANNEL_H

#include "mine/miner.h"
#include "net/channel.h"

/* Opens a channel that follows the miner's options for connections, releases the miner's lock while
 * it waits, and gives up when the miner stops. `url` must outlive the channel. */
cmill_status miner_open_channel(miner *self, channel *opened, const server_url *url,
                                cmill_error *error);

#endif
