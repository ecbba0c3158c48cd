/* Runs an assignment as a stage of the scheduler: chooses its devices and its batch size, and does
 * the work of the CPU's threads. It also has the public call that assigns an array. */
#include "assign/assign.h"

#include "assign/assignment.h"
#include "assign/borrowed_rows.h"
#include "assign/gpu_assign.h"
#include "assign/gpu_codebook.h"
#include "assign/gpu_layout.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* The rows of a batch share one pass over the centroids. With 256 rows, fetching the centroids
     * takes a few percent of the time. */
    MAX_BATCH_ROWS = 256,
    MAX_BATCH_ELEMENTS = 1024 * 1024,
    /* The rows of a pruned batch share the transposing of each cell's list. That took 11% of a
     * build with 16 rows for each cell, and 6% with this many. */
    PRUNED_ROWS_PER_CELL = 32,
    MAX_PRUNED_BATCH_ELEMENTS = 4 * 1024 * 1024,
};

/* These are rough rates at which one thread copies rows for a GPU, and at which the bus carries
 * them. */
#define ELEMENTS_STAGED_PER_THREAD_SECOND 1e9
#define ELEMENTS_UPLOADED_PER_SECOND 4e9

static uint64_t scratch_size(const assignment *self) {
    batch_buffers unused;
    return cmill_batch_lay_out(&unused, NULL, self);
}

static cmill_status assign_one_batch(const assignment *self, const work_lease *lease,
                                     batch_buffers *buffers, uint64_t first, size_t count) {
    const float *view = cmill_row_source_view(self->vectors, first);
    buffers->search.rows = view ? view : buffers->rows;
    if (!view)
        TRY(cmill_row_source_read(self->vectors, first, count, buffers->rows, buffers->staging,
                                  lease->error));
    if (self->cells)
        TRY(cmill_batch_prune(self, lease, buffers, count, false));
    else
        TRY(cmill_batch_assign(self, lease, buffers, count));
    return cmill_batch_deliver(self, buffers, first, count, buffers->search.rows, buffers->codes,
                               lease->error);
}

static cmill_status assign_lease(const void *state, work_lease *lease) {
    const assignment *self = state;
    batch_buffers buffers;
    cmill_batch_lay_out(&buffers, lease->scratch, self);
    for (uint64_t done = 0; done < lease->count; done += self->batch_rows) {
        if (done > 0) TRY(cmill_lease_poll(lease));
        TRY(assign_one_batch(self, lease, &buffers, lease->first + done,
                             min_u64(self->batch_rows, lease->count - done)));
    }
    return CMILL_OK;
}

cmill_status cmill_assign_check_width(const row_source *vectors, size_t centroid_width,
                                      const char *centroids_name, cmill_error *error) {
    if (vectors->columns == centroid_width) return CMILL_OK;
    return FAIL_INPUT(error,
                      PATH_FORMAT " has width %" PRIu64 " but " PATH_FORMAT
                                  " has width %zu; give vectors and centroids of one width",
                      vectors->name, vectors->columns, centroids_name, centroid_width);
}

uint64_t cmill_assign_scratch_size(const cmill_context *context, const row_source *vectors,
                                   size_t centroids) {
    const assign_kernel *kernel = pick_kernel(cmill_assign_builds, context->features);
    return scratch_size(&(assignment){.kernel = kernel,
                                      .vectors = vectors,
                                      .centroids = centroids,
                                      .batch_rows = kernel->tile_rows});
}

/* Chooses the largest useful batch that still leaves rows for every thread, and whose scratch fits
 * in one thread's share of the budget. */
static void choose_batch_rows(assignment *self, const cmill_context *context, uint64_t held) {
    const size_t tile = self->kernel->tile_rows;
    uint64_t share = (context->budget - min_u64(context->budget, held)) / context->threads;
    const size_t width = self->vectors->columns;
    uint64_t rows = min_u64(MAX_BATCH_ROWS, MAX_BATCH_ELEMENTS / width);
    if (self->cells) {
        rows = min_u64(PRUNED_ROWS_PER_CELL * self->cells->cell_count,
                       MAX_PRUNED_BATCH_ELEMENTS / width);
        share /= 2; /* Such batches could fill any share, and a GPU needs room for its buffers. */
    }
    rows = min_u64(rows, divide_up(self->vectors->rows, context->threads));
    self->batch_rows = round_up(max_u64(rows, 1), tile);
    while (self->batch_rows > tile && scratch_size(self) > share) self->batch_rows -= tile;
}

/* Selects devices for rows that are already on a card. If the user left the choice open, only that
 * card is kept, because any other device would have to wait for it to download the rows. */
static cmill_status select_card_of_rows(api_call *call, gpu_queue *queue) {
    TRY(cmill_devices_select(call, &cmill_assign_self_test, INFINITY));
    const uint32_t device = cmill_queue_traits(queue)->device;
    if (selection_is_auto(&call->context->selection) && call->queues[device] == queue)
        cmill_devices_keep(call, DEVICE_BIT(device));
    return CMILL_OK;
}

cmill_status cmill_assign_select_devices(api_call *call, const row_source *vectors,
                                         size_t centroids) {
    if (vectors->columns > GPU_MAX_WIDTH) return CMILL_OK;
    gpu_queue *queue = cmill_borrowed_rows_queue(vectors);
    if (queue) return select_card_of_rows(call, queue);
    /* Estimate how many seconds of one thread a GPU would save: the time to screen the rows, less
     * the time to feed them to it. */
    const double elements = (double)vectors->rows * (double)vectors->columns;
    const double feeding = fmax(1 / ELEMENTS_STAGED_PER_THREAD_SECOND,
                                call->context->threads / ELEMENTS_UPLOADED_PER_SECOND);
    const double saved = elements * ((double)centroids / PRODUCTS_PER_THREAD_SECOND - feeding);
    return cmill_devices_select(call, &cmill_assign_self_test, fmax(saved, 0));
}

cmill_status cmill_assign_rows(api_call *call, const cmill_plaid_codebook *codebook,
                               const row_source *vectors, const assignment_sink *sink) {
    return cmill_assign_pruned_rows(call, codebook, NULL, vectors, sink);
}

cmill_status cmill_assign_pruned_rows(api_call *call, const cmill_plaid_codebook *codebook,
                                      const cell_lists *cells, const row_source *vectors,
                                      const assignment_sink *sink) {
    screen_skips skips = {0};
    assignment self = {.kernel = codebook->kernel,
                       .vectors = vectors,
                       .centroids = codebook->count,
                       .codebook = codebook,
                       .cells = cells,
                       .sink = sink,
                       .skips = &skips};
    const uint64_t held = codebook->budgeted + sink->held;
    choose_batch_rows(&self, call->context, held);
    const work_stage stage = {.name = sink->stage ? sink->stage : "assigning",
                              .unit = "vectors",
                              .job_count = 1,
                              .length = vectors->rows,
                              .grain = self.batch_rows,
                              .scratch_size = scratch_size(&self),
                              .takes_any_scratch = true,
                              .shared_size = held,
                              .state = &self,
                              .work = assign_lease,
                              .gpu = &cmill_assign_gpu_work};
    TRY(cmill_require_budget(call->context, stage_min_memory(&stage), call->error));
    if (codebook->entry_count == 0) cmill_devices_keep(call, DEVICE_BIT(CPU_DEVICE));
    if (vectors->rows > 0) TRY(cmill_codebook_ensure_uploaded(call, codebook));
    const cmill_status status = cmill_stage_run(call, &stage);
    call->run.checked = cmill_devices_checked(call);
    return status;
}

/* ---- The public call ---- */

typedef struct {
    int64_t *codes;
    float *residuals;
    size_t width;
} result_arrays;

static cmill_status write_arrays(const void *state, uint64_t first, size_t count,
                                 const int64_t *codes, const float *residuals, cmill_error *error) {
    (void)error;
    const result_arrays *arrays = state;
    memcpy(arrays->codes + first, codes, count * sizeof *codes);
    if (residuals)
        memcpy(arrays->residuals + first * arrays->width, residuals,
               count * arrays->width * sizeof *residuals);
    return CMILL_OK;
}

static cmill_status assign_matrix(api_call *call, const cmill_plaid_codebook *codebook,
                                  const cmill_matrix *vectors, int64_t *codes, float *residuals) {
    REQUIRE_POINTER(codebook, call->error);
    row_source source;
    TRY(cmill_row_source_of_matrix(&source, vectors, "vectors", call->error));
    TRY(cmill_assign_check_width(&source, codebook->width, "the codebook", call->error));
    if (source.rows > 0) REQUIRE_POINTER(codes, call->error);
    TRY(cmill_row_source_check_no_overlap(&source, codes, source.rows * sizeof *codes,
                                          call->error));
    TRY(cmill_row_source_check_no_overlap(
        &source, residuals, source.rows * source.columns * sizeof *residuals, call->error));
    TRY(cmill_assign_select_devices(call, &source, codebook->count));
    const result_arrays arrays = {codes, residuals, codebook->width};
    return cmill_assign_rows(call, codebook, &source,
                             &(assignment_sink){.write = write_arrays,
                                                .state = &arrays,
                                                .wants_residuals = residuals != NULL});
}

cmill_status cmill_plaid_assign(const cmill_plaid_codebook *codebook, const cmill_matrix *vectors,
                                int64_t *codes, float *residuals, cmill_run *run,
                                cmill_error *error) {
    api_call call;
    TRY(cmill_call_begin(&call, codebook ? codebook->context : NULL, run, error));
    return cmill_call_end(&call, assign_matrix(&call, codebook, vectors, codes, residuals));
}
