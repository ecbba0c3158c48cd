/* The command `ergo mine`: its options, and the plan that connects it to pools or to a node. */
#include "base/ascii.h"
#include "framework/arguments.h"
#include "mine/ergo/hashing.h"
#include "mine/ergo/node.h"
#include "mine/ergo/pool_options.h"
#include "mine/mine_commands.h"
#include "mine/miner_channel.h"
#include "mine/output_paths.h"
#include "mine/run.h"
#include "net/secrets.h"

typedef struct {
    /* This must come first, since hash_ergo is given the address of the whole struct. */
    ergo_dispatcher dispatcher;
    pool_list pools;
    ergo_node node;
} ergo_miner;

/* Miners of many coins are told the algorithm, so a command from a pool's page may name it. */
static cmill_status check_algorithm(const invocation *use) {
    static const char *const names[] = {"autolykos2",   "autolykos", "autolykosv2",
                                        "autolykos_v2", "ergo",      "erg"};
    const char *given = option_value(use, "--algo");
    if (!given) return CMILL_OK;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (ascii_equal_ignoring_case(given, names[i])) return CMILL_OK;
    return FAIL_INPUT(use->error, "--algo " QUOTED_FORMAT " is not Ergo's; give autolykos2", given);
}

static cmill_status open_source(ergo_miner *self, const invocation *use) {
    const char *node = option_value(use, "--node"), *api_key = option_value(use, "--api-key");
    const bool has_pool = option_value(use, "--pool");
    if (has_pool == (node != NULL))
        return FAIL_INPUT(use->error, "give either --pool URL with --user LOGIN, or --node URL%s",
                          node ? ", not both" : "");
    if (node && (option_value(use, "--user") || option_value(use, "--worker")))
        return FAIL_INPUT(use->error,
                          "--user is for pools, as is --worker; a node pays its own mining key");
    if (node) return node_open(&self->node, node, api_key, use->error);
    if (api_key) return FAIL_INPUT(use->error, "--api-key is for --node; a pool takes --password");
    TRY(read_pools(use, &self->pools));
    for (pool_connection *pool = self->pools.pools; pool < self->pools.pools + self->pools.count;
         pool++) {
        TRY(miner_open_channel(self->dispatcher.miner, &pool->stream, &pool->url, use->error));
        channel_keep_secret(&pool->stream, pool->login.password);
    }
    return CMILL_OK;
}

static cmill_status open_ergo(miner *owner, void *state) {
    ergo_miner *self = state;
    const invocation *use = owner->use;
    self->pools.dispatcher = self->node.dispatcher = &self->dispatcher;
    self->dispatcher.miner = owner;
    self->dispatcher.builds_ahead = !option_value(use, "--no-build-ahead");
    uint64_t rows = 0;
    TRY(read_integer(use, "--rows", 1, UINT32_MAX, &rows));
    self->dispatcher.rows = (uint32_t)rows;
    TRY(check_algorithm(use));
    TRY(open_source(self, use));
    return dispatcher_open(&self->dispatcher, owner->state_folder, use->error);
}

static void connect_ergo(void *state) {
    ergo_miner *self = state;
    if (self->pools.count > 0)
        pools_connect(&self->pools);
    else
        miner_spawn(self->dispatcher.miner, serve_node, &self->node);
}

static void close_ergo(void *state) {
    ergo_miner *self = state;
    for (size_t i = 0; i < self->pools.count; i++) channel_close(&self->pools.pools[i].stream);
    channel_close(&self->node.http);
    journal_close(&self->dispatcher.sent);
}

static cmill_status mine(invocation *use) {
    static const mining_plan plan = {.name = "ergo",
                                     .timeout = USUAL_TIMEOUT_SECONDS,
                                     .has_journal = true,
                                     .open = open_ergo,
                                     .connect = connect_ergo,
                                     .hash = hash_ergo,
                                     .close = close_ergo,
                                     .state_size = sizeof(ergo_miner)};
    return run_miner(use, &plan);
}

const command ergo_mine_command = {
    .name = "ergo mine",
    .summary = "Mine Ergo for a pool, or solo with a node",
    .options =
        (const option[]){
            {"--pool", "URL", "HOST:PORT, or stratum+ssl://HOST:PORT; repeat it to fail over",
             OPTION_IN_ORDER},
            {"--user", "LOGIN", "ADDRESS.WORKER, for the pool before it and those after",
             OPTION_IN_ORDER},
            {"--password", "P", "likewise (default: x)", OPTION_IN_ORDER},
            {"--worker", "NAME", "add .NAME to each login", 0},
            {"--algo", "NAME", "autolykos2, which is the default", 0},
            {"--no-address-check", NULL, "logins are account names, not addresses", 0},
            {"--multiply-target", NULL, "the pool before it means target times difficulty",
             OPTION_IN_ORDER},
            {"--extranonce-subscribe", NULL, "ask the pool before it for new prefixes (NiceHash)",
             OPTION_IN_ORDER},
            {"--node", "URL", "or a node's HTTP API", OPTION_ONCE},
            {"--api-key", "KEY", "the node's, if it wants one", 0},
            {"--state", "DIR", "the journal's folder" STATE_DEFAULT, OPTION_ONCE},
            {"--no-build-ahead", NULL, "keep one table on each device, even if two fit", 0},
            {"--rows", "N", "the table's size (default: mainnet's at each height)", 0},
            {0},
        },
    .family_options = miner_options,
    .aliases =
        (const option_aliases[]){
            {"--pool", "-o --url --server"},
            {"--user", "-u --wallet --username"},
            {"--password", "-p --pass"},
            {"--worker", "-w --rig-id"},
            {"--algo", "-a --algorithm --coin"},
            MINER_ALIASES,
            {0},
        },
    .takes_card_numbers = true,
    .may_restart = true,
    .run = mine,
};
