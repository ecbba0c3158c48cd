/* Reads the Bittensor chain from a Subtensor node, over JSON-RPC. Each function releases the lock
 * while it waits. */
#ifndef CMILL_CLI_MINE_BITTENSOR_CHAIN_H
#define CMILL_CLI_MINE_BITTENSOR_CHAIN_H

#include "commands/registration.h"
#include "net/channel.h"

typedef struct {
    uint64_t number;
    uint8_t hash[32];
} chain_block;

/* What the chain says of one registration, with the defaults of absent values filled in. */
typedef struct {
    bool exists, allows_pow, is_registered, has_other_owner;
    uint64_t difficulty;      /* clamped to the subnet's minimum and maximum */
    uint64_t last_work_block; /* the last block whose work the hotkey used; 0 for none */
    uint64_t max_in_a_block, max_neurons;
} subnet_state;

/* Spaces the channel's requests as public hosts demand. That also happens by itself once a node has
 * refused a request for coming too soon. */
void keep_to_public_limit(channel *node);

/* Fetches the version of the chain's runtime. It sets *version to 0 if the node answers that it
 * will not say. */
cmill_status fetch_runtime_version(channel *node, uint64_t *version, cmill_error *error);

/* Fetches the number of the chain's latest block. */
cmill_status fetch_head_number(channel *node, uint64_t *number, cmill_error *error);

/* Fetches the hash of the block whose number is block->number. */
cmill_status fetch_block_hash(channel *node, chain_block *block, cmill_error *error);

/* Fetches the state of a registration as of `block`, in one request. */
cmill_status fetch_subnet(channel *node, const registration *wanted, const chain_block *block,
                          subnet_state *state, cmill_error *error);

#endif
