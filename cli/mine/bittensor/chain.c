/* Makes JSON-RPC calls to a Subtensor node, and builds and decodes the keys and values of its
 * storage. */
#include "mine/bittensor/chain.h"

#include "base/ascii.h"
#include "format/codec.h"
#include "framework/output.h"
#include "hash/blake2b.h"
#include "net/http.h"

#include <stdlib.h>
#include <string.h>

/* A request that is refused for coming too soon is tried this often. Public hosts allow about one
 * request a second. */
enum { TRIES_WHEN_LIMITED = 3 };
#define LIMITED_PAUSE_SECONDS 1.0

/* A storage key is twox128("SubtensorModule"), which is this, then twox128 of the item's name, and
 * then the item's own keys. */
#define PALLET_HASH "658faa385070e074c85bf6b568cf0555"

enum { BY_SUBNET = 1, BY_HOTKEY = 2 };

typedef struct {
    const char *name, *name_hash;
    unsigned keys;        /* BY_SUBNET, BY_HOTKEY or both */
    size_t size;          /* of the value, in bytes */
    uint64_t when_absent; /* the chain's default */
} storage_item;

enum {
    DIFFICULTY,
    MIN_DIFFICULTY,
    MAX_DIFFICULTY,
    POW_ALLOWED,
    UID,
    LAST_WORK_BLOCK,
    MAX_NEURONS,
    MAX_IN_A_BLOCK,
    EXISTS,
    OWNER,
    ITEM_COUNT
};

static const storage_item items[ITEM_COUNT] = {
    [DIFFICULTY] = {.name = "Difficulty",
                    .name_hash = "7d15dd66fbf0cbda1d3a651b5e606df2",
                    .keys = BY_SUBNET,
                    .size = 8,
                    .when_absent = 10000000},
    [MIN_DIFFICULTY] = {.name = "MinDifficulty",
                        .name_hash = "7d1ef0ad35be38a65d724cebe67a0828",
                        .keys = BY_SUBNET,
                        .size = 8,
                        .when_absent = 10000000},
    [MAX_DIFFICULTY] = {.name = "MaxDifficulty",
                        .name_hash = "d9a2e3756c352adba311d5c8e9b1659b",
                        .keys = BY_SUBNET,
                        .size = 8,
                        .when_absent = UINT64_MAX / 4},
    [POW_ALLOWED] = {.name = "NetworkPowRegistrationAllowed",
                     .name_hash = "d9609d5bbf07471b2a753b5a2576ff70",
                     .keys = BY_SUBNET,
                     .size = 1,
                     .when_absent = 0},
    [UID] = {.name = "Uids",
             .name_hash = "aab1b4e78e1ea8305462ee53b3686dc8",
             .keys = BY_SUBNET | BY_HOTKEY,
             .size = 2,
             .when_absent = 0},
    [LAST_WORK_BLOCK] = {.name = "LastPowRegistrationBlock",
                         .name_hash = "ad6c39453d2135ac5a9e70c48a143d62",
                         .keys = BY_HOTKEY,
                         .size = 8,
                         .when_absent = 0},
    [MAX_NEURONS] = {.name = "MaxAllowedUids",
                     .name_hash = "fabe6b131d9fa6e6d6cacbe7586c3b8a",
                     .keys = BY_SUBNET,
                     .size = 2,
                     .when_absent = UINT16_MAX}, /* It matters only that the default is not 0. */
    [MAX_IN_A_BLOCK] = {.name = "MaxRegistrationsPerBlock",
                        .name_hash = "5c42f45df5bee15784582e489bd453c9",
                        .keys = BY_SUBNET,
                        .size = 2,
                        .when_absent = 1},
    [EXISTS] = {.name = "NetworksAdded",
                .name_hash = "0e30450fc4d507a846032a7fa65d9a43",
                .keys = BY_SUBNET,
                .size = 1,
                .when_absent = 0},
    [OWNER] = {.name = "Owner",
               .name_hash = "eca6b7a1fdc9f689184ecb4f359c0518",
               .keys = BY_HOTKEY,
               .size = 32,
               .when_absent = 0},
};

void keep_to_public_limit(channel *node) {
    node->request_gap = LIMITED_PAUSE_SECONDS;
}

static cmill_status post(channel *node, const char *body, http_reply *reply, cmill_error *error) {
    for (int tries = 1;; tries++) {
        TRY(http_call(node, (http_request){.path = "", .body = body}, reply, error));
        if (reply->status != HTTP_TOO_MANY_REQUESTS || tries == TRIES_WHEN_LIMITED)
            return http_require_json(reply, error);
        json_decref(reply->json);
        keep_to_public_limit(node);
        channel_pause(node, LIMITED_PAUSE_SECONDS);
    }
}

/* Calls a method of the node. It releases `params`, and the caller releases *result. If the node
 * answers with an error, the status is CMILL_ERROR_INPUT. */
static cmill_status call(channel *node, const char *method, json_t *params, json_t **result,
                         cmill_error *error) {
    json_t *request = json_pack("{s:s, s:i, s:s, s:o}", "jsonrpc", "2.0", "id", 1, "method", method,
                                "params", params);
    char *body = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    http_reply reply = {0};
    cmill_status status = body ? post(node, body, &reply, error) : FAIL_MEMORY(error, "a request");
    *result = status == CMILL_OK ? json_incref(json_object_get(reply.json, "result")) : NULL;
    if (status == CMILL_OK && !*result)
        status =
            FAIL_INPUT(error, "%s failed: '%.300s'", method,
                       http_error_message(&reply) ? http_error_message(&reply) : "no reason given");
    json_decref(reply.json);
    free(body);
    return status;
}

cmill_status fetch_runtime_version(channel *node, uint64_t *version, cmill_error *error) {
    json_t *runtime;
    const cmill_status status =
        call(node, "state_getRuntimeVersion", json_array(), &runtime, error);
    if (!json_read_whole(json_object_get(runtime, "specVersion"), UINT32_MAX, version))
        *version = 0;
    json_decref(runtime);
    return status == CMILL_ERROR_INPUT ? CMILL_OK : status;
}

cmill_status fetch_head_number(channel *node, uint64_t *number, cmill_error *error) {
    json_t *header;
    TRY(call(node, "chain_getHeader", json_array(), &header, error));
    const char *hex = json_string_value(json_object_get(header, "number"));
    u256 wide = {0};
    const bool is_good = hex && cmill_digits_decode(&wide, cmill_hex_skip_prefix(hex), 16) &&
                         u256_fits_64_bits(wide) && wide.limb[0] >> 52 == 0;
    json_decref(header);
    *number = wide.limb[0];
    return is_good ? CMILL_OK : FAIL_SERVER(error, "its header has no block number");
}

cmill_status fetch_block_hash(channel *node, chain_block *block, cmill_error *error) {
    json_t *hash;
    TRY(call(node, "chain_getBlockHash", json_pack("[I]", (json_int_t)block->number), &hash,
             error));
    const bool is_good = json_read_hex(hash, block->hash, sizeof block->hash) &&
                         !u256_is_zero(u256_load_be(block->hash));
    json_decref(hash);
    return is_good ? CMILL_OK
                   : FAIL_SERVER(error, "it has no hash for block %s",
                                 format_whole(block->number).text);
}

typedef struct {
    char text[2 + 2 * (16 + 16 + 2 + 16 + 32) + 1];
} storage_key;

static storage_key key_of(const storage_item *item, const registration *wanted) {
    enum { SHORT_HASH = 16 };
    uint8_t suffix[2 + SHORT_HASH + sizeof wanted->hotkey];
    size_t size = 0;
    if (item->keys & BY_SUBNET) {
        suffix[size++] = (uint8_t)wanted->netuid;
        suffix[size++] = (uint8_t)(wanted->netuid >> 8);
    }
    if (item->keys & BY_HOTKEY) {
        cmill_blake2b(suffix + size, SHORT_HASH, wanted->hotkey, sizeof wanted->hotkey);
        memcpy(suffix + size + SHORT_HASH, wanted->hotkey, sizeof wanted->hotkey);
        size += SHORT_HASH + sizeof wanted->hotkey;
    }
    storage_key key;
    const int used = snprintf(key.text, sizeof key.text, "0x" PALLET_HASH "%s", item->name_hash);
    cmill_hex_encode(key.text + used, suffix, size);
    return key;
}

/* Returns the value of a storage key in the node's reply, or NULL if it is absent. */
static const json_t *value_of(const json_t *changes, const char *key) {
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i), *value = json_array_get(change, 1);
        const char *changed = json_string_value(json_array_get(change, 0));
        if (changed && ascii_equal_ignoring_case(changed, key))
            return json_is_null(value) ? NULL : value;
    }
    return NULL;
}

static cmill_status read_subnet(const json_t *result, const registration *wanted,
                                subnet_state *state, cmill_error *error) {
    const json_t *changes = json_object_get(json_array_get(result, 0), "changes");
    if (!json_is_array(changes))
        return FAIL_SERVER(error, "its storage reply has no list of changes");
    uint8_t bytes[ITEM_COUNT][32] = {0};
    uint64_t numbers[ITEM_COUNT];
    bool is_present[ITEM_COUNT];
    for (size_t i = 0; i < ITEM_COUNT; i++) {
        const json_t *value = value_of(changes, key_of(&items[i], wanted).text);
        if (value && !json_read_hex(value, bytes[i], items[i].size))
            return FAIL_SERVER(error, "its %s is not %zu bytes of hex", items[i].name,
                               items[i].size);
        is_present[i] = value;
        numbers[i] = value ? load_le64(bytes[i]) : items[i].when_absent;
    }
    /* If the minimum is above the maximum, the minimum wins. */
    const uint64_t floor = max_u64(numbers[MIN_DIFFICULTY], 1);
    *state = (subnet_state){
        .exists = numbers[EXISTS],
        .allows_pow = numbers[POW_ALLOWED],
        .is_registered = is_present[UID],
        .has_other_owner =
            is_present[OWNER] && memcmp(bytes[OWNER], wanted->coldkey, sizeof wanted->coldkey) != 0,
        .difficulty = max_u64(floor, min_u64(numbers[DIFFICULTY], numbers[MAX_DIFFICULTY])),
        .last_work_block = numbers[LAST_WORK_BLOCK],
        .max_neurons = numbers[MAX_NEURONS],
        .max_in_a_block = numbers[MAX_IN_A_BLOCK]};
    return CMILL_OK;
}

cmill_status fetch_subnet(channel *node, const registration *wanted, const chain_block *block,
                          subnet_state *state, cmill_error *error) {
    json_t *keys = json_array(), *result;
    for (size_t i = 0; i < ITEM_COUNT; i++)
        keys = with_item(keys, json_string(key_of(&items[i], wanted).text));
    TRY(call(node, "state_queryStorageAt",
             json_pack("[o, s+]", keys, "0x", format_hex_32_bytes(block->hash).text), &result,
             error));
    const cmill_status status = read_subnet(result, wanted, state, error);
    json_decref(result);
    return status;
}
