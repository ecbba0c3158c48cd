/* The options that say who registers on which Bittensor subnet. The scan, verify and mine commands
 * share them. */
#ifndef CMILL_CLI_COMMANDS_REGISTRATION_H
#define CMILL_CLI_COMMANDS_REGISTRATION_H

#include "framework/arguments.h"

#define NETUID_OPTION                                                                              \
    { "--netuid", "N", "the subnet, 1 to 65535", OPTION_REQUIRED }
#define KEY_OPTION(name)                                                                           \
    { name, "KEY", "a public SS58 address, or 32 bytes of hex", OPTION_REQUIRED }

typedef struct {
    uint16_t netuid;
    uint8_t hotkey[32], coldkey[32];
} registration;

/* Reads a public key from the option `name`, as an SS58 address or as hex. */
static inline cmill_status read_key(const invocation *use, const char *name, uint8_t key[32]) {
    return cmill_fail_in(use->error,
                         cmill_bittensor_parse_key(option_value(use, name), key, use->error), name);
}

/* Reads --netuid, --hotkey and --coldkey. */
static inline cmill_status read_registration(const invocation *use, registration *wanted) {
    uint64_t netuid = 0;
    TRY(read_integer(use, "--netuid", 1, UINT16_MAX, &netuid));
    wanted->netuid = (uint16_t)netuid;
    TRY(read_key(use, "--hotkey", wanted->hotkey));
    return read_key(use, "--coldkey", wanted->coldkey);
}

#endif
