/* Builds a whole index. It runs the steps in order, and writes into a hidden folder that takes the
 * index's name only when everything is on disk. */
#include "base/sized.h"
#include "call/rank_files.h"
#include "index/build/calibrate.h"
#include "index/build/documents.h"
#include "index/build/encode.h"
#include "index/build/kmeans.h"
#include "index/store/layout.h"
#include "index/store/lists.h"
#include "index/store/packing.h"
#include "os/clock.h"

#include <math.h>
#include <stdlib.h>

enum { TRAINING, CALIBRATION, SAMPLES };

typedef struct {
    token_input tokens;
    build_context build;
    replacement_rules rules;
    output_folder folder;
    index_writer writer;
    token_sample samples[SAMPLES];
    pages centroids;
    cmill_plaid_codebook *codebook;
    residual_tables tables;
    cmill_plaid_index_info info;
} index_build;

/* The root rank opens the folder, and the others join it there. */
static cmill_status open_folder(index_build *self, const char *path, uint32_t flags) {
    api_call *call = self->build.call;
    self->rules = (replacement_rules){path,
                                      flags & CMILL_PLAID_REPLACE,
                                      {&self->tokens.vector_files, &self->tokens.length_files}};
    if (is_root_rank(call))
        TRY(cmill_folder_open(&self->folder, path, cmill_check_index_replaceable, &self->rules,
                              call->error));
    if (rank_count(call) == 1) return CMILL_OK;
    uint64_t mark = is_root_rank(call) ? fresh_seed() | 1 : 0;
    if (is_root_rank(call)) TRY(cmill_folder_mark(&self->folder, mark, call->error));
    TRY(cmill_ranks_allreduce(call, &mark, 1, REDUCE_SUM));
    return is_root_rank(call) ? CMILL_OK
                              : cmill_folder_join(&self->folder, path, mark, call->error);
}

static assignment_work count_work(const index_build *self) {
    assignment_work work = {0};
    cmill_kmeans_add_work(&self->build, &self->samples[TRAINING].own, &work);
    add_assignments(&work, self->samples[CALIBRATION].own.rows.rows, self->build.recipe.centroids);
    cmill_encode_add_work(&self->build, &work);
    return work;
}

/* Makes every check that does not need the vectors to be read, and then opens the folder and the
 * samples and selects the devices. */
static cmill_status prepare(index_build *self, const char *folder, uint32_t flags) {
    build_context *build = &self->build;
    api_call *call = build->call;
    REQUIRE_POINTER(folder, call->error);
    if (flags & ~(uint32_t)(CMILL_PLAID_REPLACE | CMILL_PLAID_DRY_RUN))
        return FAIL_INPUT(call->error,
                          "a build takes no flag but CMILL_PLAID_REPLACE and CMILL_PLAID_DRY_RUN");
    TRY(cmill_packing_check(build->recipe.nbits, build->width, call->error));
    TRY(cmill_tokens_check_lengths(call, &self->tokens));
    TRY(cmill_build_plan(build, COSINES_MEMORY));
    const uint64_t facts[] = {self->tokens.normalizes, build->recipe.centroids,
                              build->recipe.seed,      build->recipe.nbits,
                              build->recipe.rounds,    build->recipe.classic,
                              build->recipe.fast_codes};
    TRY(cmill_ranks_agree(call, facts, COUNT_OF(facts)));
    TRY(cmill_ranks_agree_on_files(call, &self->tokens.length_files));
    TRY(cmill_ranks_agree_on_files(call, &self->tokens.vector_files));
    TRY(open_folder(self, folder, flags));
    /* Spills go beside the index by default, because /tmp is often small and held in memory. */
    if (!build->recipe.temp) build->memory.temp = self->folder.fresh;
    TRY(cmill_sample_open(build, &self->samples[TRAINING], DRAW_TRAINING));
    TRY(cmill_sample_open(build, &self->samples[CALIBRATION], DRAW_CALIBRATION));
    return cmill_build_select_devices(build, count_work(self));
}

static cmill_status open_writer(index_build *self) {
    const index_target target = {.folder = &self->folder,
                                 .tokens = &self->tokens,
                                 .centroid_count = self->build.recipe.centroids,
                                 .nbits = self->build.recipe.nbits};
    return cmill_writer_open(&self->writer, self->build.call, target);
}

/* Checks the vectors, and claims the room on the disk as soon as the number of tokens is known.
 * With `normalize` that is after the check, which may leave out rows of zeros. */
static cmill_status check_and_make_room(index_build *self) {
    build_context *build = &self->build;
    const bool may_shrink = self->tokens.normalizes;
    if (!may_shrink) TRY(open_writer(self));
    TRY(cmill_validate_documents(build, &self->tokens, self->samples, SAMPLES));
    cmill_series_set_total(build->call, count_work(self).rows);
    return may_shrink ? open_writer(self) : CMILL_OK;
}

static void release_centroids(index_build *self) {
    cmill_plaid_codebook_destroy(self->codebook);
    self->codebook = NULL;
    cmill_pages_release(&self->centroids);
}

static cmill_status run_steps(index_build *self) {
    build_context *build = &self->build;
    api_call *call = build->call;
    TRY(cmill_kmeans(build, &self->samples[TRAINING].own, &self->centroids));
    cmill_build_close_spill(build, &self->samples[TRAINING].copy);

    const float *centroids = (const void *)self->centroids.data;
    TRY(cmill_codebook_borrow(call, centroids, build->recipe.centroids, build->width, false,
                              &self->codebook));
    TRY(cmill_calibrate(build, self->codebook, &self->samples[CALIBRATION].own, &self->tables));
    cmill_build_close_spill(build, &self->samples[CALIBRATION].copy);
    TRY(cmill_encode(build, self->codebook, &self->tables.buckets,
                     (encoding_sink){cmill_writer_put_tokens, &self->writer},
                     &self->info.mean_cosine));
    /* Every row was finite when it was checked. */
    if (!isfinite(self->info.mean_cosine)) return FAIL_CHANGED(call->error, VECTORS_CHANGED);
    TRY(cmill_writer_put_tables(&self->writer, centroids, &self->tables));
    release_centroids(self);

    TRY(cmill_write_lists(&self->writer, &build->memory));
    cmill_call_begin_stage(call, "saving", "steps", 1);
    TRY(cmill_call_report(call, 0));
    TRY(cmill_writer_sync(&self->writer, &self->info.bytes));
    return cmill_ranks_allreduce(call, &self->info.bytes, 1, REDUCE_SUM);
}

static cmill_status run_build(api_call *call, index_build *self,
                              const cmill_plaid_tokens *documents, const cmill_plaid_recipe *recipe,
                              const char *folder, uint32_t flags) {
    TRY(cmill_tokens_open(call, &self->tokens, documents));
    TRY(cmill_build_open(&self->build, call, &self->tokens, recipe));
    TRY(prepare(self, folder, flags));
    if (flags & CMILL_PLAID_DRY_RUN)
        return cmill_validate_rows(call, (validation_plan){.tokens = &self->tokens,
                                                           .held = self->build.memory.held,
                                                           .ignores_zeros = true});
    TRY(check_and_make_room(self));
    self->info = (cmill_plaid_index_info){.struct_size = sizeof self->info,
                                          .documents = self->tokens.document_count,
                                          .tokens = self->tokens.rows.rows,
                                          .centroids = self->build.recipe.centroids,
                                          .width = (uint32_t)self->build.width,
                                          .nbits = self->build.recipe.nbits,
                                          .input_bytes = self->tokens.stored_size};
    return run_steps(self);
}

cmill_status cmill_plaid_index_build(cmill_context *context, const cmill_plaid_tokens *documents,
                                     const cmill_plaid_recipe *recipe, const char *folder,
                                     uint32_t flags, cmill_plaid_index_info *info, cmill_run *run,
                                     cmill_error *error) {
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error));
    index_build self = {0};
    cmill_status status = info ? cmill_sized_check(info, "info", error) : CMILL_OK;
    if (status == CMILL_OK) status = run_build(&call, &self, documents, recipe, folder, flags);
    cmill_build_close(&self.build, status);
    release_centroids(&self);
    free(self.tables.mean_magnitudes);
    for (size_t i = 0; i < SAMPLES; i++) cmill_spill_close(&self.samples[i].copy);
    cmill_kept_rows_close(&self.tokens.kept); /* Its file may lie in the folder. */
    cmill_writer_close(&self.writer);
    if (status != CMILL_OK && self.folder.open_files) cmill_folder_flush(&self.folder, NULL);

    status = cmill_ranks_merge_status(&call, status);
    const bool commits = is_root_rank(&call) && !(flags & CMILL_PLAID_DRY_RUN);
    if (status == CMILL_OK && commits) status = cmill_folder_commit(&self.folder, error);
    if (status == CMILL_OK && info) cmill_sized_write(info, &self.info, sizeof self.info);
    cmill_folder_close(&self.folder);
    cmill_tokens_close(&self.tokens);
    return cmill_call_end(&call, status);
}
