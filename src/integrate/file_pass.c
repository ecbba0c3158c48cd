/* Integrates a file in one pass. A few evenly spaced lines in a file that allows random access are
 * shared among threads and GPUs. Any other file is summed on one thread, a batch at a time, in the
 * order in which it is stored. */
#include "base/element.h"
#include "integrate/file_job.h"
#include "integrate/shared_lines.h"
#include "integrate/walk.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    USUAL_BATCH = 1 << 15, /* samples; this many stay in the second-level cache */
    /* Long rows get larger batches, so that each line's sums need not be fetched again for every
     * row. */
    MAX_BATCH = 1 << 18,
    TEXT_BATCH_ROWS = 1 << 13,
};

_Static_assert(TEXT_BATCH_ROWS + BLOCK_SAMPLES + TAIL_SAMPLES < ROWS_REMEMBERED,
               "a finding's text line must still be known when it is made");

/* ---- Findings ---- */

static bool is_about_y(finding_kind kind) {
    return kind == NONFINITE_Y || kind == NOTHING_LEFT;
}

/* Returns the file that a kind of finding refers to. */
static const sample_file *source_of(const file_job *job, finding_kind kind) {
    return is_about_y(kind) || job->x_source <= X_IN_A_COLUMN ? &job->y : &job->x;
}

static uint64_t row_of(const file_job *job, uint64_t position) {
    return position / max_u64(job->slab_lines, 1) % max_u64(job->rows, 1);
}

static position_text describe_position(const void *state, finding_kind kind, uint64_t position) {
    const file_job *job = state;
    const sample_file *source = source_of(job, kind);
    const char *name = source->bytes.file.path;
    const uint64_t row = row_of(job, position);
    position_text place;
    if (source->text) {
        snprintf(place.text, sizeof place.text, "%.400s: the sample on line %" PRIu64, name,
                 job->text_lines[kind]);
    } else if (source->has_columns) {
        const size_t pick = is_about_y(kind) ? position % job->slab_lines : job->slab_lines;
        place = cmill_describe_array_position(name, source->stored.shape, 2, false,
                                              row * source->stored.shape[1] + source->picks[pick]);
    } else if (source == &job->x && job->x_source == X_ALONG_AXIS) {
        place = cmill_describe_array_position(name, &job->rows, 1, false, row);
    } else {
        place = cmill_describe_array_position(name, job->shape.shape, job->shape.dimensions,
                                              job->shape.fortran_order, position);
    }
    return place;
}

position_namer cmill_file_position_namer(const file_job *job) {
    return (position_namer){describe_position, job};
}

/* Copies the line set's findings to the job, and fails if one of them is an error. The text line of
 * each new finding is looked up at once, because the reader remembers only its recent rows. */
static cmill_status update_findings(file_job *job) {
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        const uint64_t position = job->set.found.first[kind];
        const sample_file *source = source_of(job, kind);
        if (position < job->found.first[kind] && source->text)
            job->text_lines[kind] =
                cmill_table_line_of(source->text, source == &job->x && job->x_source == X_LIKE_Y
                                                      ? position / source->array.shape[1]
                                                      : row_of(job, position));
    }
    job->found = job->set.found;
    return cmill_findings_check(&job->found, &job->plan, cmill_file_position_namer(job),
                                job->call->error);
}

/* ---- Batches ---- */

static uint64_t stored_row_size(const file_job *job) {
    return job->x_source == X_IN_A_COLUMN ? job->slab_lines + 1 : job->slab_lines;
}

/* Returns whether there are several slabs and each fits in a batch. */
static bool takes_whole_slabs(const file_job *job) {
    return job->slabs > 1 && job->rows * job->slab_lines <= job->batch;
}

/* Returns whether progress is counted in bytes, because the number of samples is not known. */
static bool counts_bytes(const file_job *job) {
    return job->rows == UNKNOWN_COUNT;
}

static cmill_status advance(file_job *job, uint64_t samples) {
    job->call->run.done += samples;
    job->progress = counts_bytes(job) ? job->y.bytes.position : job->call->run.done;
    TRY(update_findings(job));
    return cmill_call_report(job->call, job->progress);
}

static cmill_status fail_lengths(const file_job *job, bool x_is_shorter) {
    return FAIL_INPUT(job->call->error,
                      PATH_FORMAT " has %s samples than " PATH_FORMAT
                                  "; give an x shaped like y, or 1-D and as long as the axis",
                      job->x.bytes.file.path, x_is_shorter ? "fewer" : "more",
                      job->y.bytes.file.path);
}

/* Provides the x of a piece whose y has just been read. `samples` is the number of samples in the
 * piece. */
static cmill_status read_x(file_job *job, line_piece *piece, uint64_t samples) {
    const int64_t size = (int64_t)cmill_element_size(job->x.array.type);
    if (job->x_source == X_IN_A_COLUMN)
        piece->x = (sample_view){.data = sample_at(piece->y, 0, piece->lines),
                                 .type = piece->y.type,
                                 .row_stride = piece->y.row_stride};
    if (job->x_source <= X_IN_A_COLUMN) return CMILL_OK;
    const bool is_shared = job->x_source == X_ALONG_AXIS;
    const size_t count = is_shared ? piece->rows : samples;
    TRY(cmill_samples_read(&job->x, is_shared ? piece->first_row : piece->position, count,
                           job->call->error));
    piece->x = (sample_view){.data = job->x.data,
                             .type = job->x.array.type,
                             .row_stride = is_shared ? size : size * (int64_t)job->slab_lines,
                             .line_stride = is_shared ? 0 : size};
    return job->x.count == count ? CMILL_OK : fail_lengths(job, true);
}

/* Places the limits, if this piece is the first that has been read. */
static cmill_status start_axis(file_job *job, const line_piece *piece) {
    return piece->position ? CMILL_OK
                           : cmill_axis_start(&job->x_axis, &job->plan, job->call->error);
}

/* Shows the first line of a piece to the job's axis. It is best done after the piece has been
 * summed, when its x is in the cache. */
static void follow_x(file_job *job, const line_piece *piece) {
    if (job->x_source != NO_X && piece->position == piece->first_row * job->slab_lines)
        cmill_axis_feed(&job->x_axis, &job->plan, piece);
}

static sample_view view_of_y(const file_job *job) {
    const int64_t size = (int64_t)cmill_element_size(job->y.array.type);
    return (sample_view){.data = job->y.data,
                         .type = job->y.array.type,
                         .row_stride = size * (int64_t)stored_row_size(job),
                         .line_stride = size};
}

/* Reads `count` slabs from slab `first` on as one batch, and integrates them as an array in
 * memory. */
static cmill_status integrate_whole_slabs(file_job *job, uint64_t first, uint64_t count) {
    const uint64_t lines = job->slab_lines, slab = job->rows * lines;
    line_piece piece = {.lines = lines, .rows = job->rows, .position = first * slab};
    TRY(cmill_samples_read(&job->y, piece.position, count * slab, job->call->error));
    piece.y = view_of_y(job);
    TRY(read_x(job, &piece, count * slab));
    TRY(start_axis(job, &piece));
    follow_x(job, &piece);
    const sample_view y = piece.y, x = piece.x;
    const walk_dimension rows = {
        .extent = job->rows, .y_stride = y.row_stride, .x_stride = x.row_stride, .step = lines};
    const walk_dimension slabs = {.extent = count,
                                  .y_stride = y.line_stride * (int64_t)slab,
                                  .x_stride = x.line_stride * (int64_t)slab,
                                  .step = slab,
                                  .result_step = lines};
    const walk_dimension slab_lines = {.extent = lines,
                                       .y_stride = y.line_stride,
                                       .x_stride = x.line_stride,
                                       .step = 1,
                                       .result_step = 1};
    array_walk walk = {.y = y.data,
                       .x = x.data,
                       .y_type = y.type,
                       .x_type = x.type,
                       .axis = rows,
                       .others = {slabs, slab_lines},
                       .other_count = 2,
                       .first_position = piece.position,
                       .running = job->running,
                       .results = job->lines};
    cmill_walk_arrange(&walk);
    for (uint64_t band = 0; band < walk.band_count; band++)
        TRY(cmill_walk_band(&walk, &job->set, band, NULL));
    TRY(advance(job, count * slab));
    TRY(cmill_results_put_running(&job->results, piece.position, count * slab, job->running,
                                  job->call->error));
    return cmill_results_put_lines(&job->results, first * lines, count * lines, job->lines,
                                   job->call->error);
}

/* Returns a piece that starts at the given row and line of a slab, and has no rows yet. */
static line_piece start_piece(const file_job *job, uint64_t slab, uint64_t row, uint64_t line) {
    const size_t lines = min_u64(job->slab_lines - line, job->batch);
    return (line_piece){.first_line = line,
                        .lines = lines,
                        .first_row = row,
                        .position = ((slab ? slab * job->rows : 0) + row) * job->slab_lines + line,
                        .row_step = job->slab_lines,
                        .line_step = 1,
                        .running = job->running ? job->running + lines : NULL,
                        .running_row_step = (int64_t)lines};
}

/* Writes out the running integrals that a piece has made final, up to row `end`. Rows go out in one
 * write if the piece is as wide as the slab, and otherwise one at a time. */
static cmill_status write_running(const file_job *job, const line_piece *piece, uint64_t end) {
    if (!job->running) return CMILL_OK;
    const uint64_t first = finished_rows(&job->plan, piece->first_row);
    const uint64_t together = piece->lines == job->slab_lines ? end - first : 1;
    for (uint64_t row = first; row < end; row += together) {
        const int64_t offset = (int64_t)(row - piece->first_row);
        TRY(cmill_results_put_running(
            &job->results, position_in(piece, offset, 0), together * piece->lines,
            piece->running + offset * piece->running_row_step, job->call->error));
    }
    return CMILL_OK;
}

/* Reads up to piece->rows rows, and sets piece->rows to the number that there were. */
static cmill_status read_rows(file_job *job, line_piece *piece) {
    const bool has_x_column = job->x_source == X_IN_A_COLUMN;
    const size_t row_size = has_x_column ? piece->lines + 1 : piece->lines;
    TRY(cmill_samples_read(&job->y, has_x_column ? piece->first_row * row_size : piece->position,
                           piece->rows * row_size, job->call->error));
    piece->rows = job->y.count / row_size;
    if (piece->rows == 0) return CMILL_OK;
    piece->y = view_of_y(job);
    return read_x(job, piece, piece->rows * piece->lines);
}

static cmill_status integrate_rows(file_job *job, line_piece *piece) {
    TRY(read_rows(job, piece));
    if (piece->rows == 0) return CMILL_OK;
    TRY(start_axis(job, piece));
    cmill_line_set_feed(&job->set, piece);
    follow_x(job, piece);
    if (job->trace.lines) TRY(cmill_trace_feed(&job->trace, &job->plan, piece));
    TRY(advance(job, piece->rows * piece->lines));
    return write_running(job, piece, finished_rows(&job->plan, piece->first_row + piece->rows));
}

/* Integrates one slab a batch at a time. If its number of rows was not known, the first short batch
 * marks the end. */
static cmill_status integrate_slab(file_job *job, uint64_t slab) {
    cmill_error *error = job->call->error;
    uint64_t step = max_u64(job->batch / stored_row_size(job), 1), row = 0;
    if (job->y.text || job->x.text) step = min_u64(step, TEXT_BATCH_ROWS);
    while (row < job->rows) {
        size_t taken = step;
        for (uint64_t line = 0; line < job->slab_lines; line += job->batch) {
            line_piece piece = start_piece(job, slab, row, line);
            piece.rows = min_u64(step, job->rows - row);
            TRY(integrate_rows(job, &piece));
            taken = piece.rows;
        }
        row += taken;
        if (taken < step) break;
    }
    job->shape.shape[job->axis] = job->rows = row;
    TRY(cmill_stream_blame(&job->y.bytes, cmill_rule_check_count(job->plan.rule, row, error),
                           error));

    for (uint64_t line = 0; line < job->slab_lines; line += job->batch) {
        const line_piece end = start_piece(job, slab, row, line);
        cmill_line_set_finish(&job->set, &end, job->lines);
        TRY(write_running(job, &end, row));
        for (size_t i = 0; i < job->trace.lines; i++) job->trace.values[i] = job->lines.values[i];
        TRY(cmill_results_put_lines(&job->results, slab * job->slab_lines + line, end.lines,
                                    job->lines, error));
    }
    return update_findings(job);
}

/* ---- Setting up and running the pass ---- */

/* Returns whether the running integrals go through the trace's store, and not straight to their
 * file. */
static bool stores_running(const file_job *job) {
    return job->results.running_csv ||
           (job->plan.has_running && job->plan.by_intervals && !takes_whole_slabs(job));
}

/* Fails unless the file can have the trace that it needs, and gives the bytes that this takes. */
static cmill_status measure_trace(const file_job *job, uint64_t *size) {
    *size = 0;
    if (!stores_running(job) && !job->results.plot) return CMILL_OK;
    if (job->slabs > 1 || job->slab_lines > CMILL_MAX_Y_COLUMNS)
        return FAIL_INPUT(job->call->error,
                          "%s up to %d columns, or an array that is stored as they are; save it "
                          "with the axis first, in C order",
                          job->results.plot ? "a plot needs" : "these running integrals need",
                          CMILL_MAX_Y_COLUMNS);
    if (job->results.running_csv && job->x_source == X_LIKE_Y)
        return FAIL_INPUT(job->call->error, "--cumulative-csv needs the same x for every column");
    *size = cmill_trace_memory(job->slab_lines, stores_running(job), job->results.plot != NULL);
    return CMILL_OK;
}

static void carve_buffers(file_job *job, carver *memory) {
    const uint64_t lines = job->slabs * job->slab_lines;
    const size_t batch_size = job->batch * sizeof(double);
    const size_t lines_size = min_u64(job->batch, lines) * sizeof(double);
    cmill_line_set_carve(&job->set, &job->plan,
                         takes_whole_slabs(job) ? min_u64(lines, MAX_BAND_LINES) : job->slab_lines,
                         memory);
    job->running = job->plan.has_running && !stores_running(job)
                       ? carve(memory, batch_size + lines_size)
                       : NULL;
    job->lines.values = carve(memory, lines_size);
    job->lines.estimates = carve(memory, lines_size);
    job->lines.omitted = job->plan.by_intervals ? carve(memory, lines_size) : NULL;
    job->lines.step = 1;
}

/* Prepares to read the file of x. An x that is read more than once, or in another order than it is
 * stored in, needs random access. If its file does not allow that, it is first copied to a
 * temporary one. */
static cmill_status prepare_x(file_job *job) {
    cmill_error *error = job->call->error;
    sample_file *x = &job->x;
    const bool is_like_y = job->x_source == X_LIKE_Y;
    const bool is_transposed = is_like_y && x->array.fortran_order != job->shape.fortran_order;
    const bool needs_access = is_like_y ? is_transposed || (x->text && job->axis != 0)
                                        : job->slabs > 1 && !takes_whole_slabs(job);
    TRY(cmill_samples_reserve(x, job->batch, error));
    if (needs_access && !x->is_random_access) {
        TRY(cmill_samples_spool(x, job->batch, error));
        const uint64_t wanted = is_like_y ? cmill_samples_count(&job->shape) : job->rows;
        const uint64_t count = cmill_samples_count(&x->array);
        if (wanted != UNKNOWN_COUNT && count != wanted) return fail_lengths(job, count < wanted);
    }
    if (is_transposed) samples_transpose(x);
    return CMILL_OK;
}

/* Chooses the size of a batch, checks the memory budget, and allocates the buffers. */
static cmill_status prepare(file_job *job) {
    cmill_error *error = job->call->error;
    const bool has_x_file = job->x_source > X_IN_A_COLUMN;
    job->batch = min_u64(max_u64(min_u64(job->slab_lines, MAX_BATCH) * 16, USUAL_BATCH), MAX_BATCH);
    job->batch = min_u64(job->batch, max_u64(cmill_samples_count(&job->y.array), MAX_PICKS));
    uint64_t trace_size;
    TRY(measure_trace(job, &trace_size));
    carver needs = {0};
    carve_buffers(job, &needs);
    TRY(cmill_require_budget(job->call->context,
                             needs.size + trace_size + cmill_samples_memory(&job->y, job->batch) +
                                 (has_x_file ? cmill_samples_memory(&job->x, job->batch) : 0),
                             error));
    TRY(cmill_pages_reserve(&job->memory, needs.size, "the integrals", error));
    carve_buffers(job, &(carver){job->memory.data, 0});
    if (trace_size)
        TRY(cmill_trace_open(&job->trace, job->slab_lines, stores_running(job),
                             job->results.plot != NULL, &job->set, error));
    TRY(cmill_samples_reserve(&job->y, job->batch, error));
    return has_x_file ? prepare_x(job) : CMILL_OK;
}

/* Reads a single line again, to sum it by the trapezoid rule. */
static cmill_status compare_rules(file_job *job) {
    const uint64_t step = job->batch / stored_row_size(job);
    comparison_line sums = {0};
    for (uint64_t row = 0; row < job->rows; row += step) {
        line_piece piece = start_piece(job, 0, row, 0);
        piece.rows = min_u64(step, job->rows - row);
        TRY(read_rows(job, &piece));
        cmill_comparison_feed(&sums, &piece, 0);
        TRY(cmill_call_report(job->call, job->progress));
    }
    note_comparison(&job->found, job->found.last_value, sums.trapezoid, sums.magnitude);
    return CMILL_OK;
}

static cmill_status integrate_in_batches(file_job *job) {
    api_call *call = job->call;
    /* Comparing the rules takes as long as Simpson's rule itself. So a line that can be read again
     * is compared only afterwards, and only if a sample has a negative weight. */
    const bool compares_later = job->plan.compares && job->slabs * job->slab_lines == 1 &&
                                job->y.is_random_access &&
                                (job->x_source == X_IN_A_COLUMN || job->x.is_random_access);
    if (compares_later) job->plan.compares = false;
    TRY(prepare(job));
    cmill_call_begin_stage(call, "integrating", counts_bytes(job) ? "bytes" : "samples",
                           counts_bytes(job) ? job->y.bytes.file.size
                                             : cmill_samples_count(&job->shape));
    TRY(cmill_call_report(call, 0));
    call->run.devices = call->devices;
    const bool by_slabs = takes_whole_slabs(job);
    const uint64_t step = by_slabs ? job->batch / (job->rows * job->slab_lines) : 1;
    for (uint64_t slab = 0; slab < job->slabs; slab += step) {
        if (by_slabs)
            TRY(integrate_whole_slabs(job, slab, min_u64(step, job->slabs - slab)));
        else
            TRY(integrate_slab(job, slab));
    }
    if (compares_later && job->found.first[NEGATIVE_WEIGHT] != NO_POSITION) TRY(compare_rules(job));
    if (job->x_source <= X_IN_A_COLUMN) return CMILL_OK;

    /* Try to read past the end of x, to find out whether it is longer than y. */
    const bool is_like_y = job->x_source == X_LIKE_Y;
    TRY(cmill_samples_read(&job->x, is_like_y ? cmill_samples_count(&job->shape) : job->rows,
                           job->x.text ? job->x.array.shape[1] : 1, call->error));
    return job->x.count > 0 ? fail_lengths(job, false) : cmill_samples_finish(&job->x, call->error);
}

static cmill_status share_lines(file_job *job) {
    const npy_header *stored = &job->y.stored;
    const int64_t size = (int64_t)cmill_element_size(stored->type);
    shared_lines lines = {.plan = &job->plan,
                          .layout = {.type = stored->type, .stride = size, .count = job->rows},
                          .line_count = job->slabs,
                          .row_step = 1,
                          .file = &job->y.bytes.file,
                          .is_big_endian = stored->big_endian,
                          .map = job->y.request.map};
    for (size_t line = 0; line < job->slabs; line++) {
        lines.positions[line] = line * job->rows;
        lines.offsets[line] = (int64_t)stored->data_offset + (int64_t)lines.positions[line] * size;
    }
    double values[MAX_BLOCK_LINES], estimates[MAX_BLOCK_LINES];
    const line_results results = {.values = values, .estimates = estimates, .step = 1};
    TRY(cmill_shared_lines_integrate(job->call, &lines, results, &job->found));
    return cmill_results_put_lines(&job->results, 0, job->slabs, results, job->call->error);
}

cmill_status cmill_file_pass(file_job *job) {
    job->found = cmill_findings_none();
    const bool can_share = job->plan.by_blocks && job->y.is_random_access && !job->y.has_columns &&
                           job->slab_lines == 1 && !job->results.plot;
    if (can_share) TRY(cmill_axis_start(&job->x_axis, &job->plan, job->call->error));
    TRY(can_share ? share_lines(job) : integrate_in_batches(job));
    return cmill_samples_finish(&job->y, job->call->error);
}
