/* Bittensor's self-test: a short scan with a known answer, which a device must pass before it is
 * used. */
#include "bittensor/scan.h"
#include "format/codec.h"

#include <string.h>

/* The seals that subtensor's SDK tests publish for nonces 2^64 - 1 and 0 end in 0xaf and 0x03, so
 * at difficulty 64 the first loses and the second wins. */
static cmill_status test(cmill_context *context, cmill_run *run, cmill_error *error) {
    uint8_t fields[3][32], prefix[CMILL_BITTENSOR_PREFIX_SIZE];
    for (int i = 0; i < 3; i++) memset(fields[i], i + 1, sizeof fields[i]);
    TRY(cmill_bittensor_prepare(1, fields[0], fields[1], fields[2], prefix, error));
    const cmill_bittensor_job job = {.struct_size = sizeof job,
                                     .prefix = prefix,
                                     .difficulty = 64,
                                     .start = UINT64_MAX,
                                     .count = 300};
    cmill_bittensor_find find;
    TRY(cmill_bittensor_scan(context, &job, &find, run, error));
    const char *seal = "7cdaced691a70795a7656ad9b76ef2c16b961686a14a790bcb22eed6226ef103";
    return cmill_expect(context, find.nonce == 0 && cmill_hex_equals(find.seal, seal), "nonce",
                        error);
}

const self_test cmill_bittensor_self_test = {"bittensor self-test", test};
