/* A whole build: the steps in order, into a folder that appears at the end. */
#include "base/sized.h"
#include "call/rank_files.h"
#include "index/build/documents.h"
#include "index/build/encode.h"
#include "index/build/kmeans.h"
#include "index/store/layout.h"
#include "index/store/lists.h"
#include "index/store/packing.h"

#include <math.h>
#include <stdlib.h>

enum { TRAINING, CALIBRATION, SAMPLES };

typedef struct {
    token_input tokens;
    workshop shop;
    replacement_rules rules;
    output_folder folder;
    index_writer writer;
    token_sample samples[SAMPLES];
    pages centroids;
    cmill_plaid_codebook *codebook;
    calibration tables;
    cmill_plaid_index_info info;
} index_build;

static cmill_status open_folder(index_build *self, const char *path, uint32_t flags) {
    api_call *call = self->shop.call;
    self->rules = (replacement_rules){path,
                                      flags & CMILL_PLAID_REPLACE,
                                      {&self->tokens.vector_files, &self->tokens.length_files}};
    if (is_leader(call))
        TRY(cmill_folder_open(&self->folder, path, cmill_judge_old_index, &self->rules,
                              call->error));
    if (team_size(call) == 1) return CMILL_OK;
    uint64_t mark = is_leader(call) ? fresh_seed() | 1 : 0;
    if (is_leader(call)) TRY(cmill_folder_mark(&self->folder, mark, call->error));
    TRY(cmill_team_combine(call, &mark, 1, TEAM_SUM));
    return is_leader(call) ? CMILL_OK : cmill_folder_join(&self->folder, path, mark, call->error);
}

/* How many times this process will assign a row. */
static uint64_t assignments(const index_build *self) {
    return self->shop.recipe.rounds * self->samples[TRAINING].own.rows.rows +
           self->samples[CALIBRATION].own.rows.rows + self->tokens.own.rows.rows;
}

/* All that can be refused without reading the vectors. */
static cmill_status prepare(index_build *self, const char *folder, uint32_t flags) {
    workshop *shop = &self->shop;
    api_call *call = shop->call;
    REQUIRE_POINTER(folder, call->error);
    if (flags & ~(uint32_t)(CMILL_PLAID_REPLACE | CMILL_PLAID_DRY_RUN))
        return FAIL_INPUT(call->error,
                          "a build takes no flag but CMILL_PLAID_REPLACE and CMILL_PLAID_DRY_RUN");
    TRY(cmill_packing_check(shop->recipe.nbits, shop->width, call->error));
    TRY(cmill_tokens_check_lengths(call, &self->tokens));
    TRY(cmill_workshop_plan(shop, COSINES_MEMORY));
    const uint64_t facts[] = {self->tokens.normalizes, shop->recipe.centroids, shop->recipe.seed,
                              shop->recipe.nbits, shop->recipe.rounds};
    TRY(cmill_team_agree(call, facts, COUNT_OF(facts)));
    TRY(cmill_team_agree_on_files(call, &self->tokens.length_files));
    TRY(cmill_team_agree_on_files(call, &self->tokens.vector_files));
    TRY(open_folder(self, folder, flags));
    /* /tmp is often memory, and small. */
    if (!shop->recipe.temp) shop->temp = self->folder.fresh;
    TRY(cmill_sample_open(shop, &self->samples[TRAINING], DRAW_TRAINING));
    TRY(cmill_sample_open(shop, &self->samples[CALIBRATION], DRAW_CALIBRATION));
    return cmill_workshop_gather(shop, assignments(self));
}

/* Checks the vectors, and claims the room on the disk as soon as the number of tokens is known.
 * With `normalize` that is after the check, which may leave out rows of zeros. */
static cmill_status check_and_make_room(index_build *self) {
    workshop *shop = &self->shop;
    const bool may_shrink = self->tokens.normalizes;
    if (!may_shrink) TRY(cmill_writer_open(&self->writer, shop, &self->folder));
    TRY(cmill_survey_documents(shop, &self->tokens, self->samples, SAMPLES));
    shop->call->series.total = assignments(self);
    return may_shrink ? cmill_writer_open(&self->writer, shop, &self->folder) : CMILL_OK;
}

static void release_centroids(index_build *self) {
    cmill_plaid_codebook_destroy(self->codebook);
    self->codebook = NULL;
    cmill_pages_release(&self->centroids);
}

static cmill_status run_steps(index_build *self) {
    workshop *shop = &self->shop;
    api_call *call = shop->call;
    TRY(cmill_kmeans(shop, &self->samples[TRAINING].own, &self->centroids));
    cmill_workshop_unspill(shop, &self->samples[TRAINING].copy);

    const float *centroids = (const void *)self->centroids.data;
    TRY(cmill_codebook_borrow(call, centroids, shop->recipe.centroids, shop->width, false,
                              &self->codebook));
    TRY(cmill_calibrate(shop, self->codebook, &self->samples[CALIBRATION].own, &self->tables));
    cmill_workshop_unspill(shop, &self->samples[CALIBRATION].copy);
    TRY(cmill_encode(shop, self->codebook, &self->tables.buckets,
                     (encoding_sink){cmill_writer_put_tokens, &self->writer},
                     &self->info.mean_cosine));
    if (!isfinite(self->info.mean_cosine)) return FAIL_CHANGED(call->error, VECTORS_CHANGED);
    TRY(cmill_writer_put_tables(&self->writer, centroids, &self->tables));
    release_centroids(self);

    TRY(cmill_write_lists(shop, &self->writer));
    cmill_call_begin_stage(call, "saving", "steps", 1);
    TRY(cmill_call_report(call, 0));
    TRY(cmill_writer_sync(&self->writer, &self->info.bytes));
    return cmill_team_combine(call, &self->info.bytes, 1, TEAM_SUM);
}

static cmill_status build(api_call *call, index_build *self, const cmill_plaid_tokens *documents,
                          const cmill_plaid_recipe *recipe, const char *folder, uint32_t flags) {
    TRY(cmill_tokens_open(call, &self->tokens, documents));
    TRY(cmill_workshop_open(&self->shop, call, &self->tokens, recipe));
    TRY(prepare(self, folder, flags));
    if (flags & CMILL_PLAID_DRY_RUN)
        return cmill_survey(
            call, (survey_plan){&self->tokens, .held = self->shop.held, .ignores_zeros = true});
    TRY(check_and_make_room(self));
    self->info = (cmill_plaid_index_info){.struct_size = sizeof self->info,
                                          .documents = self->tokens.document_count,
                                          .tokens = self->tokens.rows.rows,
                                          .centroids = self->shop.recipe.centroids,
                                          .width = (uint32_t)self->shop.width,
                                          .nbits = self->shop.recipe.nbits,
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
    if (status == CMILL_OK) status = build(&call, &self, documents, recipe, folder, flags);
    cmill_workshop_close(&self.shop, status);
    release_centroids(&self);
    free(self.tables.mean_magnitudes);
    for (size_t i = 0; i < SAMPLES; i++) cmill_spill_close(&self.samples[i].copy);
    cmill_kept_rows_close(&self.tokens.kept); /* its file may lie in the folder */
    cmill_writer_close(&self.writer);
    if (status != CMILL_OK && self.folder.open_files) cmill_folder_flush(&self.folder, NULL);

    status = cmill_team_settle(&call, status);
    const bool commits = is_leader(&call) && !(flags & CMILL_PLAID_DRY_RUN);
    if (status == CMILL_OK && commits) status = cmill_folder_commit(&self.folder, error);
    if (status == CMILL_OK && info) cmill_sized_write(info, &self.info, sizeof self.info);
    cmill_folder_close(&self.folder);
    cmill_tokens_close(&self.tokens);
    return cmill_call_end(&call, status);
}
