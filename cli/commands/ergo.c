/* The commands `ergo scan`, which searches a range of nonces for Autolykos v2 solutions, and `ergo
 * verify`, which checks one nonce. */
#include "commands/job_commands.h"
#include "framework/arguments.h"
#include "framework/output.h"

#include <inttypes.h>

#define HEIGHT_OPTION                                                                              \
    { "--height", "H", "the height of the block being mined", OPTION_REQUIRED }
#define MSG_OPTION                                                                                 \
    { "--msg", "HEX", "the header's hash, 32 bytes", OPTION_REQUIRED }
#define TARGET_OPTION(flags)                                                                       \
    { "--target", "DECIMAL", "a nonce wins if its hit is below this", flags }
#define ROWS_OPTION                                                                                \
    { "--rows", "N", "the table's size (default: mainnet's at that height)", 0 }

static cmill_status read_job(const invocation *use, cmill_ergo_job *job) {
    *job = (cmill_ergo_job){.struct_size = sizeof *job};
    uint64_t height = 0;
    TRY(read_integer(use, "--height", 0, UINT32_MAX, &height));
    job->height = (uint32_t)height;
    uint64_t rows = cmill_ergo_rows(job->height);
    TRY(read_integer(use, "--rows", 1, UINT32_MAX, &rows));
    job->rows = (uint32_t)rows;
    TRY(read_hex_32_bytes(use, "--msg", job->msg));
    return read_wide_integer(use, "--target", job->target);
}

static json_t *solution_as_json(const void *solutions, size_t index) {
    const cmill_ergo_solution *solution = (const cmill_ergo_solution *)solutions + index;
    return json_pack("{s:s, s:s}", "nonce", format_nonce(solution->nonce).text, "hit",
                     format_hex_32_bytes(solution->hit).text);
}

static cmill_status print_solutions(invocation *use, const cmill_ergo_solution *solutions,
                                    size_t count) {
    use->answer_is_no = count == 0;
    if (use->json) {
        json_t *times = json_pack("{s:f, s:f}", "table_seconds", use->run.setup_seconds,
                                  "scan_seconds", use->run.seconds);
        return print_json_with_list(use, with_run_stats(use, times), "solutions", solutions, count,
                                    solution_as_json);
    }
    for (size_t i = 0; i < count; i++)
        print_text("nonce %s  hit %s\n", format_nonce(solutions[i].nonce).text,
                   format_hex_32_bytes(solutions[i].hit).text);
    if (count == 0) print_text("nothing found\n");
    return CMILL_OK;
}

static cmill_status scan(invocation *use) {
    cmill_ergo_job job;
    TRY(read_job(use, &job));
    TRY(read_hex_integer(use, "--start", &job.start));
    TRY(read_integer(use, "--count", 1, UINT64_MAX, &job.count));
    /* In unsigned arithmetic, -job.start is the number of nonces from job.start up to 2^64. */
    if (job.start > 0 && job.count > -job.start)
        return FAIL_INPUT(use->error,
                          "--count passes the last nonce; from that --start, give at most %" PRIu64,
                          -job.start);
    cmill_ergo_solution *solutions;
    size_t count;
    cmill_status status =
        cmill_ergo_scan(use->context, NULL, &job, &solutions, &count, &use->run, use->error);
    if (status == CMILL_OK) status = print_solutions(use, solutions, count);
    cmill_free(solutions);
    return status;
}

const command ergo_scan_command = {
    .name = "ergo scan",
    .summary = "Find every Autolykos v2 winner in a range of nonces",
    .options =
        (const option[]){
            HEIGHT_OPTION,
            MSG_OPTION,
            TARGET_OPTION(OPTION_REQUIRED),
            {"--start", "HEX", "the first nonce", OPTION_REQUIRED},
            {"--count", "N", "how many to try; the range may not pass 2^64", OPTION_REQUIRED},
            ROWS_OPTION,
            {0},
        },
    .run = scan,
};

static cmill_status verify(invocation *use) {
    cmill_ergo_job job;
    uint64_t nonce = 0;
    TRY(read_job(use, &job));
    TRY(read_hex_integer(use, "--nonce", &nonce));
    uint8_t hit[32];
    bool valid = true;
    /* Without --target, the hit is only printed. */
    bool *validity = option_value(use, "--target") ? &valid : NULL;
    TRY(cmill_ergo_verify(&job, nonce, hit, validity, use->error));
    use->answer_is_no = !valid;
    const short_text hex = format_hex_32_bytes(hit);
    if (use->json)
        return print_json(use, with_validity(json_pack("{s:s, s:I}", "hit", hex.text, "rows",
                                                       (json_int_t)job.rows),
                                             validity));
    print_text("hit %s  rows %" PRIu32 "%s\n", hex.text, job.rows, validity_text(validity));
    return CMILL_OK;
}

const command ergo_verify_command = {
    .name = "ergo verify",
    .summary = "Compute one nonce's Autolykos v2 hit, without a table",
    .options =
        (const option[]){
            HEIGHT_OPTION,
            MSG_OPTION,
            {"--nonce", "HEX", "up to 16 digits", OPTION_REQUIRED},
            TARGET_OPTION(0),
            ROWS_OPTION,
            {0},
        },
    .run = verify,
};
