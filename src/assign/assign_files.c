/* The public call that assigns the rows of NPY files, and writes the codes and residuals as NPY
 * files. With several MPI ranks, each assigns a share of the rows and writes its part of the same
 * output files. */
#include "assign/assign.h"
#include "base/element.h"
#include "base/sized.h"
#include "call/rank_files.h"
#include "format/npy.h"
#include "os/output_file.h"

#include <string.h>

enum { CODES, RESIDUALS };

typedef struct {
    npy_rows vectors, centroids;
    row_share share; /* this rank's part of the vectors */
    output_file outputs[2];
    size_t output_count;
    cmill_plaid_codebook *codebook;
} file_assignment;

static cmill_status write_batch(const void *state, uint64_t first, size_t count,
                                const int64_t *codes, const float *residuals, cmill_error *error) {
    const file_assignment *self = state;
    first += self->share.first;
    TRY(cmill_output_write(&self->outputs[CODES], codes, count * sizeof *codes,
                           NPY_WRITTEN_HEADER + first * sizeof *codes, error));
    if (!residuals) return CMILL_OK;
    const uint64_t row_size = self->vectors.columns * sizeof *residuals;
    return cmill_output_write(&self->outputs[RESIDUALS], residuals, count * row_size,
                              NPY_WRITTEN_HEADER + first * row_size, error);
}

/* Opens an output on the root rank. It refuses one that would replace an input, or that is also the
 * other output. */
static cmill_status create_output(file_assignment *self, output_file *output, const char *path,
                                  cmill_error *error) {
    TRY(cmill_output_open(output, path, error));
    if (cmill_npy_rows_use_file(&self->vectors, output->replaced) ||
        cmill_npy_rows_use_file(&self->centroids, output->replaced))
        TRY(cmill_output_check_not_input(output, output->replaced, error));
    if (output != self->outputs && !output->is_device &&
        strcmp(output->target, self->outputs->target) == 0)
        return FAIL_INPUT(
            error, PATH_FORMAT " is named for both codes and residuals; give two files", path);
    return CMILL_OK;
}

/* Lets every rank write to the temporary file that the root rank has opened. The root sends the
 * file's name through a sum to which the others add zeros. */
static cmill_status share_output(api_call *call, output_file *output, const char *path,
                                 uint64_t size) {
    uint64_t name[HIDDEN_NAME_SIZE / sizeof(uint64_t)] = {0};
    if (is_root_rank(call)) TRY(cmill_output_share(output, size, (char *)name, call->error));
    TRY(cmill_ranks_allreduce(call, name, COUNT_OF(name), REDUCE_SUM));
    return is_root_rank(call) ? CMILL_OK
                              : cmill_output_join(output, path, (char *)name, call->error);
}

/* Opens the next output on every rank, and writes its NPY header. */
static cmill_status start_output(api_call *call, file_assignment *self, const char *path,
                                 cmill_type type, size_t dimensions) {
    output_file *output = &self->outputs[self->output_count];
    self->output_count++;
    const uint64_t shape[] = {self->vectors.rows, dimensions == 2 ? self->vectors.columns : 1};
    if (is_root_rank(call)) TRY(create_output(self, output, path, call->error));
    if (rank_count(call) > 1)
        TRY(share_output(call, output, path,
                         NPY_WRITTEN_HEADER + shape[0] * shape[1] * cmill_element_size(type)));
    if (!is_root_rank(call)) return CMILL_OK;
    char header[NPY_MAX_WRITTEN_HEADER];
    cmill_npy_format_header(header, type, false, dimensions, shape);
    return cmill_output_write(output, header, NPY_WRITTEN_HEADER, 0, call->error);
}

static cmill_status assign_files(api_call *call, const cmill_plaid_files *files,
                                 file_assignment *self) {
    cmill_error *error = call->error;
    cmill_plaid_files paths;
    TRY(SIZED_READ(&paths, files, error));
    if (!paths.vectors || paths.vector_file_count == 0)
        return FAIL_INPUT(error, "there are no vector files; give at least one");
    REQUIRE_POINTER(paths.centroids, error);
    REQUIRE_POINTER(paths.codes, error);

    TRY(cmill_npy_rows_open(&self->vectors, paths.vectors, paths.vector_file_count, error));
    TRY(cmill_npy_rows_open(&self->centroids, &paths.centroids, 1, error));
    if (paths.vector_file_count > 1 &&
        cmill_npy_rows_use_file(&self->vectors, cmill_npy_rows_first_file(&self->centroids)))
        return FAIL_INPUT(
            error,
            PATH_FORMAT
            " holds the centroids but is also one of the vector files; narrow the pattern",
            paths.centroids);
    const row_source vectors = cmill_row_source_of_files(&self->vectors, paths.vectors[0]);
    const row_source centroids = cmill_row_source_of_files(&self->centroids, paths.centroids);
    TRY(cmill_codebook_check_shape(&centroids, error));
    TRY(cmill_assign_check_width(&vectors, centroids.columns, centroids.name, error));
    const uint64_t scratch =
        max_u64(cmill_codebook_scratch_size(&centroids),
                cmill_assign_scratch_size(call->context, &vectors, centroids.rows));
    TRY(cmill_require_budget(call->context, cmill_codebook_size(&centroids) + scratch,
                             call->error));
    TRY(cmill_ranks_agree(call, (uint64_t[]){paths.residuals != NULL}, 1));
    TRY(cmill_ranks_agree_on_files(call, &self->centroids));
    TRY(cmill_ranks_agree_on_files(call, &self->vectors));
    self->share = share_of_rows(&vectors, cmill_ranks_share(call, vectors.rows));
    TRY(start_output(call, self, paths.codes, CMILL_I64, 1));
    if (paths.residuals) TRY(start_output(call, self, paths.residuals, CMILL_F32, 2));
    TRY(cmill_assign_select_devices(call, &self->share.rows, centroids.rows));

    const cmill_status status = cmill_codebook_build(call, &centroids, &self->codebook);
    cmill_call_finish_setup(call);
    TRY(status);
    TRY(cmill_assign_rows(call, self->codebook, &self->share.rows,
                          &(assignment_sink){.write = write_batch,
                                             .state = self,
                                             .wants_residuals = paths.residuals != NULL}));
    /* The root rank syncs its own writes when it commits the files. */
    if (!is_root_rank(call)) {
        for (size_t i = 0; i < self->output_count; i++)
            TRY(cmill_output_sync(&self->outputs[i], error));
    }
    return cmill_ranks_allreduce(call, &call->run.done, 1, REDUCE_SUM);
}

cmill_status cmill_plaid_assign_files(cmill_context *context, const cmill_plaid_files *files,
                                      cmill_run *run, cmill_error *error) {
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error));
    file_assignment self = {0};
    cmill_status status = cmill_ranks_merge_status(&call, assign_files(&call, files, &self));
    if (status == CMILL_OK && is_root_rank(&call))
        status = cmill_outputs_commit(self.outputs, self.output_count, error);
    for (size_t i = 0; i < self.output_count; i++) cmill_output_close(&self.outputs[i]);
    cmill_plaid_codebook_destroy(self.codebook);
    cmill_npy_rows_close(&self.vectors);
    cmill_npy_rows_close(&self.centroids);
    return cmill_call_end(&call, status);
}
