/* Webcash's self-test: a short scan with a known answer, which a device must pass before it is
 * used. */
#include "format/codec.h"
#include "webcash/scan.h"

/* The middle unit comes from the preimage that the server test of maaku/webminer accepts at
 * difficulty 28. The other two have no winner in the range. */
static cmill_status test(cmill_context *context, cmill_run *run, cmill_error *error) {
    static const cmill_webcash_unit units[] = {{{1}, 448},
                                               {{0xb8eb0d44, 0xe8ba69b3, 0x6a091ecc, 0x8ab7d934,
                                                 0x11d795e7, 0x98bdb9bb, 0x47c43263, 0x74bea387},
                                                448},
                                               {{2}, 448}};
    const cmill_webcash_job job = {.struct_size = sizeof job,
                                   .units = units,
                                   .unit_count = COUNT_OF(units),
                                   .difficulty = 28,
                                   .start = 365901,
                                   .count = 800};
    cmill_webcash_find finds[COUNT_OF(units)];
    TRY(cmill_webcash_scan(context, &job, finds, run, error));
    const char *hash = "0000000a5fb0c7bba617fc97275fa258617216c11f929ffaffb3f8f9c57f8799";
    return cmill_expect(context,
                        !finds[0].found && finds[1].nonce == 366624 &&
                            cmill_hex_equals(finds[1].hash, hash) && !finds[2].found,
                        "nonce", error);
}

const self_test cmill_webcash_self_test = {"webcash self-test", test};
