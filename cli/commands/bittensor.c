/* The commands `bittensor scan`, which searches a range of nonces for a registration proof, and
 * `bittensor verify`, which checks one nonce. */
#include "commands/job_commands.h"
#include "commands/registration.h"
#include "framework/arguments.h"
#include "framework/output.h"

#define BLOCK_HASH_OPTION                                                                          \
    { "--block-hash", "HEX", "the hash of the work block", OPTION_REQUIRED }
#define DIFFICULTY_OPTION(flags)                                                                   \
    { "--difficulty", "D", "the tries that a win takes on average", flags }

static cmill_status read_job(const invocation *use, cmill_bittensor_job *job,
                             uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE]) {
    *job = (cmill_bittensor_job){.struct_size = sizeof *job, .prefix = prefix};
    registration wanted;
    uint8_t block_hash[32];
    TRY(read_registration(use, &wanted));
    TRY(read_hex_32_bytes(use, "--block-hash", block_hash));
    TRY(read_integer(use, "--difficulty", 1, UINT64_MAX, &job->difficulty));
    return cmill_bittensor_prepare(wanted.netuid, block_hash, wanted.hotkey, wanted.coldkey, prefix,
                                   use->error);
}

static cmill_status scan(invocation *use) {
    cmill_bittensor_job job;
    uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE];
    TRY(read_job(use, &job, prefix));
    TRY(read_integer(use, "--start", 0, UINT64_MAX, &job.start));
    TRY(read_integer(use, "--count", 1, UINT64_MAX, &job.count));
    cmill_bittensor_find find;
    TRY(cmill_bittensor_scan(use->context, &job, &find, &use->run, use->error));
    use->answer_is_no = !find.found;

    const short_text nonce = format_whole(find.nonce);
    const short_text seal = format_hex_32_bytes(find.seal);
    if (use->json) {
        json_t *result = find.found
                             ? json_pack("{s:s, s:s}", "nonce", nonce.text, "seal", seal.text)
                             : json_pack("{s:n, s:n}", "nonce", "seal");
        return print_json(use, with_run_stats(use, result));
    }
    if (find.found)
        print_text("nonce %s  seal %s\n", nonce.text, seal.text);
    else
        print_text("nothing found\n");
    return CMILL_OK;
}

const command bittensor_scan_command = {
    .name = "bittensor scan",
    .summary = "Find the first nonce that seals a Bittensor registration",
    .options =
        (const option[]){
            NETUID_OPTION,
            BLOCK_HASH_OPTION,
            KEY_OPTION("--hotkey"),
            KEY_OPTION("--coldkey"),
            DIFFICULTY_OPTION(OPTION_REQUIRED),
            {"--start", "N", "the first nonce", OPTION_REQUIRED},
            {"--count", "N", "how many to try; nonces wrap from 2^64 - 1 to 0", OPTION_REQUIRED},
            {0},
        },
    .run = scan,
};

static cmill_status verify(invocation *use) {
    cmill_bittensor_job job;
    uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE], seal[32];
    uint64_t nonce = 0;
    TRY(read_job(use, &job, prefix));
    TRY(read_integer(use, "--nonce", 0, UINT64_MAX, &nonce));
    bool valid = true;
    /* Without --difficulty, the seal is only printed. */
    bool *validity = job.difficulty ? &valid : NULL;
    TRY(cmill_bittensor_verify(&job, nonce, seal, validity, use->error));
    use->answer_is_no = !valid;
    const short_text hex = format_hex_32_bytes(seal);
    if (use->json)
        return print_json(use, with_validity(json_pack("{s:s}", "seal", hex.text), validity));
    print_text("seal %s%s\n", hex.text, validity_text(validity));
    return CMILL_OK;
}

const command bittensor_verify_command = {
    .name = "bittensor verify",
    .summary = "Compute the seal of one nonce",
    .options =
        (const option[]){
            NETUID_OPTION,
            BLOCK_HASH_OPTION,
            KEY_OPTION("--hotkey"),
            KEY_OPTION("--coldkey"),
            {"--nonce", "N", "0 to 2^64 - 1", OPTION_REQUIRED},
            DIFFICULTY_OPTION(0),
            {0},
        },
    .run = verify,
};
