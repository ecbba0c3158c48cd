/* The command `bittensor mine`. One thread follows the chain's head and sets a challenge for the
 * devices. When a device finds a proof, that thread checks that the chain would still accept it,
 * and prints it. The miner submits nothing itself. */
#include "format/codec.h"
#include "mine/bittensor/chain.h"
#include "mine/events.h"
#include "mine/mine_commands.h"
#include "mine/miner_channel.h"
#include "mine/run.h"
#include "os/clock.h"
#include "os/entropy.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A proof for block W can be submitted in blocks W + 1 to W + 5. */
enum { PROOF_LIFE_BLOCKS = 5 };
enum { SUBTENSOR_PALLET = 7, POW_REGISTER_CALL = 152 };
/* The first of these runtimes has no such call, and the other two are known to have it. */
enum { RUNTIME_WITHOUT_CALL = 425, FIRST_KNOWN_RUNTIME = 475, LAST_KNOWN_RUNTIME = 497 };
/* Once mining has begun, an obstacle ends it only if this many readings in a row show one. */
enum { READINGS_OF_AN_OBSTACLE = 3 };

#define BLOCK_SECONDS 12.0
/* The time between polls adapts to the chain, within these bounds. A development chain's blocks
 * take only 0.25 s. */
#define MAX_POLL_SECONDS 2.0
#define MIN_POLL_SECONDS 0.1
/* A scan ends at its first winner, so a long one delays nothing. */
#define BATCH_SECONDS 1.0

typedef struct {
    chain_block block;
    uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE];
    uint64_t difficulty;
} challenge;

typedef struct {
    miner *miner;
    registration wanted;
    server_url url;
    channel node;

    bool has_checked_runtime;
    unsigned obstacles_in_a_row;
    chain_block head;
    subnet_state subnet;            /* at the head */
    double head_read, poll_seconds; /* when the head was read, and the time between polls */

    bool has_challenge;
    challenge challenge;
    uint64_t next_nonce;

    /* These are valid while the miner holds_unsaved_find. */
    challenge proven;
    cmill_bittensor_find proof;
    worker *finder;
} bittensor_miner;

static cmill_status hash_bittensor(worker *device, void *state) {
    bittensor_miner *self = state;
    while (worker_may_go_on(device)) {
        if (!self->has_challenge || self->miner->holds_unsaved_find) {
            worker_idle(device);
            continue;
        }
        const challenge taken = self->challenge;
        const cmill_bittensor_job job = {.struct_size = sizeof job,
                                         .prefix = taken.prefix,
                                         .difficulty = taken.difficulty,
                                         .start = self->next_nonce,
                                         .count = worker_tries_in(device, BATCH_SECONDS)};
        self->next_nonce += job.count;
        cmill_bittensor_find find;
        worker_begin_batch(device);
        TRY(worker_end_batch(device, cmill_bittensor_scan(device->context, &job, &find,
                                                          &device->run, &device->error)));
        if (!find.found || self->miner->holds_unsaved_find) continue;
        self->miner->holds_unsaved_find = true;
        self->proven = taken;
        self->proof = find;
        self->finder = device;
        miner_notify_all(self->miner);
    }
    return CMILL_OK;
}

/* Returns the reason why the subnet would accept no proof at all for this hotkey, or NULL. */
static const char *find_obstacle(const subnet_state *subnet) {
    if (!subnet->exists) return "there is no such subnet";
    if (subnet->is_registered) return "the hotkey is already registered there";
    if (!subnet->allows_pow)
        return "proof-of-work (PoW) registration is off; its owner can turn it on";
    if (subnet->has_other_owner) return "the hotkey belongs to another coldkey";
    if (subnet->max_neurons == 0) return "its limit of neurons (MaxAllowedUids) is 0";
    return subnet->max_in_a_block ? NULL : "its limit of registrations in a block is 0";
}

/* Returns the reason why it would accept none for the present block, or NULL. It is no reason that
 * this block's registrations are used up, since the proof goes into a later one. */
static const char *find_delay(const bittensor_miner *self) {
    if (self->head.number == 0) return "the chain has no block to work on yet";
    return self->head.number <= self->subnet.last_work_block
               ? "the hotkey has used this block's work already"
               : NULL;
}

static void withdraw_challenge(bittensor_miner *self) {
    self->has_challenge = false;
    miner_change_job(self->miner, 0);
}

/* Gives the devices the challenge for the head, or withdraws it if they have to wait. */
static void post_challenge(bittensor_miner *self, bool is_new_head) {
    const char *delay = find_delay(self);
    if (delay) {
        if (self->has_challenge || is_new_head)
            emit(self->miner, EVENT_INFO, "note", NULL, "waiting: %s", delay);
        withdraw_challenge(self);
        return;
    }
    challenge *posted = &self->challenge;
    if (self->has_challenge && !is_new_head && posted->difficulty == self->subnet.difficulty)
        return;
    *posted = (challenge){.block = self->head, .difficulty = self->subnet.difficulty};
    cmill_bittensor_prepare(self->wanted.netuid, self->head.hash, self->wanted.hotkey,
                            self->wanted.coldkey, posted->prefix, NULL);
    self->has_challenge = true;
    miner_change_job(self->miner, (double)posted->difficulty);
    emit(self->miner, EVENT_INFO, "job",
         json_pack("{s:I, s:s}", "work_block", (json_int_t)self->head.number, "difficulty",
                   format_whole(posted->difficulty).text),
         "block %" PRIu64 ", difficulty %" PRIu64, self->head.number, posted->difficulty);
}

static cmill_status check_runtime(bittensor_miner *self, cmill_error *error) {
    uint64_t version;
    TRY(fetch_runtime_version(&self->node, &version, error));
    self->has_checked_runtime = true;
    if (version == 0 || (version >= FIRST_KNOWN_RUNTIME && version <= LAST_KNOWN_RUNTIME))
        return CMILL_OK;
    if (version <= RUNTIME_WITHOUT_CALL) {
        cmill_error_format(error,
                           "%s has runtime %" PRIu64 ", which is too old to have pow_register",
                           self->url.name, version);
        miner_check(self->miner, CMILL_ERROR_IO, error);
        return CMILL_ERROR_IO;
    }
    emit(self->miner, EVENT_WARNING, "warning", NULL,
         "%s has runtime %" PRIu64
         ", and the encoded call is known to suit only %d to %d; have the "
         "SDK compose the call from the proof's other fields",
         self->url.name, version, FIRST_KNOWN_RUNTIME, LAST_KNOWN_RUNTIME);
    return CMILL_OK;
}

/* Fails if the subnet takes no proof, and stops the miner once that is certain. */
static cmill_status check_subnet(bittensor_miner *self, const subnet_state *subnet,
                                 cmill_error *error) {
    const char *obstacle = find_obstacle(subnet);
    self->obstacles_in_a_row = obstacle ? self->obstacles_in_a_row + 1 : 0;
    if (!obstacle) return CMILL_OK;
    cmill_error_format(error, "subnet %u takes no proof for this hotkey: %s", self->wanted.netuid,
                       obstacle);
    if (self->head_read == 0 || self->obstacles_in_a_row >= READINGS_OF_AN_OBSTACLE)
        miner_check(self->miner, CMILL_ERROR_IO, error);
    return CMILL_ERROR_IO;
}

/* Polls the head, and updates the challenge. That takes one request if the head has not moved. It
 * takes three if the head has moved, if the last full reading is a block's time old, or if
 * `force_refresh` is set. */
static cmill_status follow_head(bittensor_miner *self, bool force_refresh, cmill_error *error) {
    if (!self->has_checked_runtime) TRY(check_runtime(self, error));
    const double now = monotonic_seconds(), since = now - self->head_read;
    chain_block head;
    const double asked = fmax(now, *self->node.quiet_until);
    TRY(fetch_head_number(&self->node, &head.number, error));
    self->miner->latency = monotonic_seconds() - asked;
    note_server_up(self->miner, self->url.name);
    if (!force_refresh && self->head_read > 0 && self->obstacles_in_a_row == 0 &&
        head.number == self->head.number && since < BLOCK_SECONDS) {
        self->poll_seconds = fmin(1.5 * self->poll_seconds, MAX_POLL_SECONDS);
        return CMILL_OK;
    }
    subnet_state subnet;
    TRY(fetch_block_hash(&self->node, &head, error));
    TRY(fetch_subnet(&self->node, &self->wanted, &head, &subnet, error));
    TRY(check_subnet(self, &subnet, error));
    /* If blocks were missed, poll as often as they come. */
    if (head.number > self->head.number + 1 && self->head_read > 0)
        self->poll_seconds =
            fmin(fmax(since / (double)(head.number - self->head.number), MIN_POLL_SECONDS),
                 MAX_POLL_SECONDS);
    const bool is_new_head = memcmp(&head, &self->head, sizeof head) != 0;
    self->head = head;
    self->miner->height = head.number;
    self->head_read = now;
    self->subnet = subnet;
    post_challenge(self, is_new_head);
    return CMILL_OK;
}

static void print_solution(bittensor_miner *self) {
    const registration *wanted = &self->wanted;
    const uint64_t block = self->proven.block.number;
    /* The encoded call is the pallet, the call's index, the netuid, the block, the nonce, the seal
     * and the hotkey. */
    uint8_t call[2 + 2 + 8 + 8 + 32 + 32] = {SUBTENSOR_PALLET, POW_REGISTER_CALL,
                                             (uint8_t)wanted->netuid,
                                             (uint8_t)(wanted->netuid >> 8)};
    store_le64(call + 4, block);
    store_le64(call + 12, self->proof.nonce);
    memcpy(call + 20, self->proof.seal, 32);
    memcpy(call + 52, wanted->hotkey, 32);
    char call_hex[2 * sizeof call + 1];
    cmill_hex_encode(call_hex, call, sizeof call);
    const short_text nonce = format_whole(self->proof.nonce),
                     work = format_hex_32_bytes(self->proof.seal);
    emit(self->miner, EVENT_RESULT, "solution",
         json_pack("{s:i, s:I, s:I, s:s, s:s, s:s, s:s, s:s}", "netuid", (int)wanted->netuid,
                   "work_block", (json_int_t)block, "expires_block",
                   (json_int_t)block + PROOF_LIFE_BLOCKS, "nonce", nonce.text, "work", work.text,
                   "call", call_hex, "hotkey", format_hex_32_bytes(wanted->hotkey).text, "coldkey",
                   format_hex_32_bytes(wanted->coldkey).text),
         "solution for netuid %u: work_block %" PRIu64
         ", nonce %s, work %s, call %s; submit it by block %" PRIu64,
         wanted->netuid, block, nonce.text, work.text, call_hex, block + PROOF_LIFE_BLOCKS);
    count_verdict(self->miner, self->finder, ACCEPTED);
    miner_count_solution(self->miner);
}

/* Reads the chain again, and sets *flaw to the reason why it would refuse the proof, or to NULL. */
static cmill_status recheck_proof(bittensor_miner *self, const char **flaw, cmill_error *error) {
    TRY(follow_head(self, true, error));
    const challenge *proven = &self->proven;
    chain_block work = {.number = proven->block.number};
    *flaw = "its block is too old, or no longer in the chain";
    if (self->head.number - work.number >= PROOF_LIFE_BLOCKS ||
        work.number <= self->subnet.last_work_block)
        return CMILL_OK;
    if (work.number == self->head.number)
        work = self->head;
    else
        TRY(fetch_block_hash(&self->node, &work, error));
    if (memcmp(work.hash, proven->block.hash, sizeof work.hash) != 0) return CMILL_OK;
    if (monotonic_seconds() > self->head_read + BLOCK_SECONDS)
        return FAIL(error, CMILL_ERROR_IO,
                    "it answered too slowly to show that the proof is fresh");
    uint8_t seal[32];
    bool wins = false;
    const cmill_bittensor_job job = {
        .struct_size = sizeof job, .prefix = proven->prefix, .difficulty = self->subnet.difficulty};
    TRY(cmill_bittensor_verify(&job, self->proof.nonce, seal, &wins, error));
    *flaw = wins ? NULL : "the difficulty has risen";
    return CMILL_OK;
}

static cmill_status report_proof(bittensor_miner *self, cmill_error *error) {
    const char *flaw;
    TRY(recheck_proof(self, &flaw, error));
    if (flaw)
        emit_verdict(self->miner, self->finder, STALE,
                     json_pack("{s:I}", "work_block", (json_int_t)self->proven.block.number),
                     "a proof is", flaw);
    else
        print_solution(self);
    self->miner->holds_unsaved_find = false;
    return CMILL_OK;
}

/* This is the thread that talks to the node. */
static void follow_chain(void *state) {
    bittensor_miner *self = state;
    miner *owner = self->miner;
    double due = 0;
    unsigned failures = 0;
    while (!miner_is_stopping(owner)) {
        if (!self->miner->holds_unsaved_find && monotonic_seconds() < due) {
            miner_wait(owner, due - monotonic_seconds());
            continue;
        }
        cmill_error error;
        const cmill_status status = owner->holds_unsaved_find ? report_proof(self, &error)
                                                              : follow_head(self, false, &error);
        if (status == CMILL_OK) {
            failures = 0;
            due = monotonic_seconds() + fmin(self->poll_seconds, longest_retry_pause(owner));
        } else if (!miner_is_stopping(owner)) {
            if (monotonic_seconds() > self->head_read + PROOF_LIFE_BLOCKS * BLOCK_SECONDS)
                withdraw_challenge(self);
            miner_sleep(owner, note_server_down(owner, self->url.name, error.message, &failures));
        }
    }
}

static cmill_status open_bittensor(miner *owner, void *state) {
    bittensor_miner *self = state;
    const invocation *use = owner->use;
    self->miner = owner;
    self->poll_seconds = MAX_POLL_SECONDS;
    if (owner->wanted_solutions > 1)
        return FAIL_INPUT(use->error, "a hotkey registers once, so --solutions can only be 1");
    owner->wanted_solutions = 1;
    TRY(read_registration(use, &self->wanted));
    TRY(parse_url(&self->url, "--rpc", option_value(use, "--rpc"), URL_RPC, use->error));
    TRY(draw_random(&self->next_nonce, sizeof self->next_nonce, use->error));
    TRY(miner_open_channel(owner, &self->node, &self->url, use->error));
    /* A node with TLS on another machine is probably a public one. */
    if (self->url.is_secure && !self->url.is_loopback) keep_to_public_limit(&self->node);
    return CMILL_OK;
}

static void connect_bittensor(void *state) {
    miner_spawn(((bittensor_miner *)state)->miner, follow_chain, state);
}

static void close_bittensor(void *state) {
    channel_close(&((bittensor_miner *)state)->node);
}

static cmill_status mine(invocation *use) {
    static const mining_plan plan = {.name = "bittensor",
                                     .timeout = USUAL_TIMEOUT_SECONDS,
                                     .open = open_bittensor,
                                     .connect = connect_bittensor,
                                     .hash = hash_bittensor,
                                     .close = close_bittensor,
                                     .state_size = sizeof(bittensor_miner)};
    return run_miner(use, &plan);
}

const command bittensor_mine_command = {
    .name = "bittensor mine",
    .summary = "Follow the chain until there is one fresh registration proof",
    .options =
        (const option[]){
            {"--rpc", "URL", "a Subtensor node: http(s)://, or ws(s):// read over HTTP",
             OPTION_REQUIRED | OPTION_ONCE},
            NETUID_OPTION,
            KEY_OPTION("--hotkey"),
            KEY_OPTION("--coldkey"),
            {0},
        },
    .family_options = miner_options,
    .aliases = miner_aliases,
    .takes_card_numbers = true,
    .may_restart = true,
    .run = mine,
};
