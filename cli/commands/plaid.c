/* The command `plaid assign`, which gives each vector in some NPY files its nearest centroid. */
#include "commands/job_commands.h"
#include "framework/arguments.h"
#include "framework/output.h"
#include "framework/patterns.h"
#include "os/signals.h"

#include <inttypes.h>

static cmill_status assign_paths(invocation *use, const path_list *vectors) {
    cmill_plaid_files files = {.struct_size = sizeof files,
                               .vectors = vectors->paths,
                               .vector_file_count = vectors->count,
                               .centroids = use->operands[1]};
    TRY(read_output_path(use, "--codes", &files.codes));
    TRY(read_output_path(use, "--residuals", &files.residuals));
    defer_stop_signals();
    TRY(cmill_plaid_assign_files(use->context, &files, &use->run, use->error));
    note_outputs_written(files.codes, files.residuals);
    if (use->json)
        return print_json(
            use, with_run_stats(use, json_pack("{s:I}", "vectors", (json_int_t)use->run.done)));
    print_text("assigned %" PRIu64 " vector%s\n", use->run.done, use->run.done == 1 ? "" : "s");
    return CMILL_OK;
}

static cmill_status assign(invocation *use) {
    path_list vectors;
    cmill_status status = expand_pattern(&vectors, use->operands[0], use->error);
    if (status == CMILL_OK) status = assign_paths(use, &vectors);
    free_path_list(&vectors);
    return status;
}

const command plaid_assign_command = {
    .name = "plaid assign",
    .summary = "Give each vector of NPY files the centroid of highest inner product",
    .operands = {"VECTORS", "CENTROIDS"},
    .options =
        (const option[]){
            {"--codes", "OUT.npy", "where to write each vector's centroid number, as int64",
             OPTION_REQUIRED},
            {"--residuals", "OUT.npy", "where to write vector - centroid, as float32", 0},
            {0},
        },
    .run = assign,
};
