/* Assigns one batch of rows on the CPU, and delivers a batch's results to the sink. The CPU's
 * threads use this for all their rows, and a GPU's worker for those that it checks or completes. */
#include "assign/assignment.h"

uint64_t cmill_batch_lay_out(batch_buffers *buffers, uint8_t *base, const assignment *self) {
    const size_t rows = self->batch_rows, width = self->vectors->columns;
    carver memory = {base, 0};
    buffers->rows = carve(&memory, rows * width * sizeof(float));
    buffers->staging = carve(&memory, rows * self->vectors->staging_row_size);
    buffers->codes = carve(&memory, rows * sizeof(int64_t));
    buffers->origins = carve(&memory, rows * sizeof(uint32_t));
    buffers->search = (code_search){.rows = buffers->rows, .codes = buffers->codes};
    buffers->search.group_codes = carve(&memory, rows * sizeof(int64_t));
    buffers->search.candidate_groups = carve(&memory, rows * sizeof(uint64_t));
    buffers->search.pending = carve(&memory, rows * sizeof(uint32_t));
    const uint64_t exact_size =
        self->kernel->scratch_size(width, self->centroids, exact_batch_rows(self));
    const uint64_t pruned_size = self->cells ? self->kernel->pruning.scratch_size(width, rows) : 0;
    buffers->search.kernel_scratch = carve(&memory, max_u64(exact_size, pruned_size));
    return memory.size;
}

cmill_status cmill_batch_assign(const assignment *self, const work_lease *lease,
                                const batch_buffers *buffers, size_t count) {
    TRY(cmill_find_codes(self->codebook, &buffers->search, count, self->skips, lease));
    for (size_t row = 0; row < count; row++)
        if ((uint64_t)buffers->codes[row] >= self->centroids)
            return FAIL_WRONG_ANSWER(lease->error, "code");
    return CMILL_OK;
}

cmill_status cmill_batch_prune(const assignment *self, const work_lease *lease,
                               const batch_buffers *buffers, size_t count, bool has_exact_codes) {
    return self->kernel->pruning.find_codes(
        &(pruned_batch){.cells = self->cells,
                        .rows = buffers->search.rows,
                        .count = count,
                        .codes = buffers->codes,
                        .has_exact_codes = has_exact_codes,
                        .scratch = buffers->search.kernel_scratch,
                        .lease = lease});
}

cmill_status cmill_batch_deliver(const assignment *self, const batch_buffers *buffers,
                                 uint64_t first, size_t count, const float *rows,
                                 const int64_t *codes, cmill_error *error) {
    const assignment_sink *sink = self->sink;
    if (!sink->wants_residuals) return sink->write(sink->state, first, count, codes, NULL, error);
    self->kernel->subtract_centroids(buffers->rows, rows, codes, count, self->codebook);
    return sink->write(sink->state, first, count, codes, buffers->rows, error);
}
