/* Implements cmill_integrate_file. It validates the options, opens the inputs and outputs, and
 * works out the shape of the job, which file_pass.c then runs. */
#include "base/ascii.h"
#include "base/sized.h"
#include "integrate/file_job.h"
#include "table/read_ahead.h"
#include "table/time_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(CMILL_MAX_Y_COLUMNS + 2 <= MAX_PICKS && CMILL_MAX_Y_COLUMNS <= MAX_BLOCK_LINES &&
                   CMILL_MAX_DIMENSIONS == NPY_MAX_DIMENSIONS,
               "every rule must take every table, and every array");

static cmill_status check_text_options(const cmill_integral_files *files, cmill_error *error) {
    const char delimiter = files->delimiter;
    if (files->decimal && files->decimal != '.' && files->decimal != ',')
        return FAIL_INPUT(error, "the decimal mark must be a point or a comma");
    if (delimiter && !strchr(",;\t |:!$&*/=@\\^_~\x1f", delimiter))
        return FAIL_INPUT(error, "'%c' cannot be a delimiter; give one such as , ; or |",
                          delimiter);
    if (files->comment &&
        (strpbrk(files->comment, "\r\n") || strspn(files->comment, " \t+-.0123456789")))
        return FAIL_INPUT(error, "a comment cannot begin as a space or a number does");
    if (files->last_line && files->last_line < files->first_line)
        return FAIL_INPUT(error, "--last-line is above --first-line");
    if (files->date_column && !files->x_column)
        return FAIL_INPUT(error, "--date needs --x, the column with the times of day");
    if (files->time_unit != 0 && !(files->time_unit >= 1 && isfinite(files->time_unit)))
        return FAIL_INPUT(error, "the unit of time is %g seconds; give 1 or more",
                          files->time_unit);
    TRY(cmill_time_check_format(files->time_format, error));
    return cmill_text_check_encoding(files->encoding, error);
}

static cmill_status check_files(const cmill_integral_files *files, cmill_error *error) {
    REQUIRE_POINTER(files->y, error);
    if (files->flags & ~(uint64_t)CMILL_INTEGRAL_CAUTIOUS)
        return FAIL_INPUT(error, "a flag is unknown; give CMILL_INTEGRAL_CAUTIOUS or 0");
    if (files->y_column_count > CMILL_MAX_Y_COLUMNS)
        return FAIL_INPUT(error, "there are more than the limit of %d columns",
                          CMILL_MAX_Y_COLUMNS);
    if (files->y_column_count) REQUIRE_POINTER(files->y_columns, error);
    for (size_t i = 0; i < files->y_column_count; i++) REQUIRE_POINTER(files->y_columns[i], error);
    if (files->x && files->x_column)
        return FAIL_INPUT(error, "both a column and a file of x are given; give one of them");
    if (files->x && strcmp(files->x, "-") == 0 && strcmp(files->y, "-") == 0)
        return FAIL_INPUT(error, "x and y cannot both come from standard input");
    return check_text_options(files, error);
}

static cmill_status report_waiting(void *state) {
    const file_job *job = state;
    return cmill_call_report(job->call, job->progress);
}

static void pass_warning_on(const char *message, void *call) {
    cmill_call_warn(call, message);
}

static void start_request(sample_request *request, file_job *job, const cmill_integral_files *files,
                          const char *path) {
    request->path = path;
    request->map = files->map;
    request->waiter = (pipe_waiter){report_waiting, job};
    table_request *table = &request->table;
    table->delimiter = files->delimiter == ' ' ? SPACES : files->delimiter;
    table->decimal = files->decimal;
    table->comment = files->comment;
    table->encoding = files->encoding;
    table->time_format = files->time_format;
    table->time_unit = files->time_unit;
    /* Helping threads need buffers, which a tight budget has no room for. */
    const cmill_context *context = job->call->context;
    table->pool = context->pool;
    table->threads = context->budget >= 4 * READ_AHEAD_MEMORY ? context->threads : 1;
    table->warn = pass_warning_on;
    table->warn_user = job->call;
}

/* Returns the shape of a file's samples without its `x_columns` columns of x. A single column
 * counts as a 1-D array, unless all were asked for. */
static npy_header shape_of(const sample_file *file, size_t x_columns) {
    npy_header shape = file->array;
    if (file->has_columns) shape.shape[1] -= x_columns;
    if (file->has_columns && shape.shape[1] == 1 && !file->picks_all) shape.dimensions = 1;
    return shape;
}

static cmill_status open_y(file_job *job, const cmill_integral_files *files,
                           const cmill_integral_job *wanted) {
    const int32_t axis = wanted->axis;
    cmill_error *error = job->call->error;
    sample_request *request = &job->y.request;
    start_request(request, job, files, files->y);
    request->raw_type = files->type;
    request->offset = files->offset;
    request->size = files->size;
    table_request *table = &request->table;
    table->first_line = files->first_line;
    table->last_line = files->last_line;
    for (; table->column_count < files->y_column_count; table->column_count++)
        table->columns[table->column_count] = files->y_columns[table->column_count];
    if (files->x_column) {
        table->columns[table->column_count++] = files->x_column;
        table->x_count = 1;
    }
    if (files->date_column) {
        table->columns[table->column_count++] = files->date_column;
        table->x_count = 2;
        table->has_date = true;
    }
    table->allows_missing = wanted->missing != CMILL_MISSING_NONE;
    TRY(cmill_samples_open(&job->y, error));

    const npy_header *shape = &job->shape;
    job->shape = shape_of(&job->y, files->x_column ? 1 : 0);
    if (job->y.has_columns && axis != 0 && axis != -1)
        return FAIL_INPUT(error, "a column has no axis %" PRId32 "; leave it out", axis);
    TRY(cmill_stream_blame(
        &job->y.bytes,
        cmill_plan_find_axis(job->y.has_columns ? 0 : axis, shape->dimensions, &job->axis, error),
        error));
    job->slabs = job->slab_lines = 1;
    job->rows = shape->shape[job->axis];
    for (size_t i = 0; i < shape->dimensions; i++) {
        if (i == job->axis) continue;
        const bool varies_slower_than_axis = shape->fortran_order ? i > job->axis : i < job->axis;
        if (varies_slower_than_axis)
            job->slabs *= shape->shape[i];
        else
            job->slab_lines *= shape->shape[i];
    }
    if (job->slabs * job->slab_lines == 0) job->rows = 0;
    if (job->rows == UNKNOWN_COUNT) return CMILL_OK;
    return cmill_stream_blame(&job->y.bytes, cmill_rule_check_count(wanted->rule, job->rows, error),
                              error);
}

static cmill_status open_x(file_job *job, const cmill_integral_files *files) {
    cmill_error *error = job->call->error;
    const npy_header *y = &job->shape;
    start_request(&job->x.request, job, files, files->x);
    job->x.request.table.whole_width = y->dimensions == 2 ? y->shape[1] : 0;
    job->x.request.table.x_count = MAX_PICKS;
    TRY(cmill_samples_open(&job->x, error));
    const npy_header x = shape_of(&job->x, 0);
    job->x_source = x.dimensions == 1 ? X_ALONG_AXIS : X_LIKE_Y;
    return cmill_stream_blame(
        &job->x.bytes,
        cmill_plan_check_x_shape(x.shape, x.dimensions, y->shape, y->dimensions, job->axis, error),
        error);
}

/* Gives a job that has neither x nor a step the file's own step, which is 1 unless it is a WAV. */
static void take_own_step(file_job *self, cmill_integral_job *job,
                          const cmill_integral_files *files) {
    job->dx = self->y.step != 0 ? self->y.step / fmax(files->time_unit, 1) : 1;
    self->x_axis.has_times = self->y.step != 0;
    if (!self->y.text || !cmill_table_facts(self->y.text).has_settings) return;
    cmill_error warning;
    cmill_error_format(&warning,
                       PATH_FORMAT ": a step of 1 is assumed, though the settings above the data "
                                   "may give another; give --dx or --x",
                       self->y.bytes.file.path);
    cmill_call_warn(self->call, warning.message);
}

static void warn_of_name(api_call *call, const char *path, const char *advice) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    if (!dot || !(ascii_equal_ignoring_case(dot, ".csv") ||
                  ascii_equal_ignoring_case(dot, ".tsv") || ascii_equal_ignoring_case(dot, ".txt")))
        return;
    cmill_error warning;
    cmill_error_format(&warning, PATH_FORMAT " is written as NPY, despite its name; %s", path,
                       advice);
    cmill_call_warn(call, warning.message);
}

/* Opens the inputs and makes the plan. */
static cmill_status plan_job(file_job *self, cmill_integral_job job,
                             const cmill_integral_files *files) {
    cmill_error *error = self->call->error;
    const bool has_x = files->x || files->x_column, has_running = files->running != NULL;
    const bool needs_step = !has_x && job.dx == 0;
    if (needs_step) job.dx = 1;
    TRY(cmill_plan_check_job(&job, has_x, has_running, error));
    if ((job.from_x && files->from_text) || (job.to_x && files->to_text))
        return FAIL_INPUT(error, "a limit is given both as a number and as text; give one of them");

    cmill_call_begin_stage(self->call, "opening", "steps", 1);
    self->x_source = files->x_column ? X_IN_A_COLUMN : NO_X;
    TRY(open_y(self, files, &job));
    if (files->x) TRY(open_x(self, files));
    self->x_axis = (file_axis){.file = files->x ? &self->x : &self->y, .options = files};
    if (needs_step) take_own_step(self, &job, files);
    TRY(cmill_plan_make(&self->plan, self->call->context, &job, has_x, has_running,
                        self->slabs * self->slab_lines, self->rows, error));
    if (files->from_text || files->to_text)
        TRY(cmill_plan_use_intervals(&self->plan, "limits", error));
    return files->running_csv ? cmill_plan_use_intervals(&self->plan, "running integrals", error)
                              : CMILL_OK;
}

static cmill_status integrate_file(file_job *self, const cmill_integral_job *job,
                                   const cmill_integral_files *files,
                                   cmill_integral_results **results, cmill_integral *integral) {
    api_call *call = self->call;
    cmill_error *error = call->error;
    cmill_integral_job wanted;
    cmill_integral_files *named = &self->options;
    TRY(SIZED_READ(&wanted, job, error));
    TRY(SIZED_READ(named, files, error));
    TRY(cmill_sized_check(integral, "integral", error));
    TRY(check_files(named, error));
    TRY(plan_job(self, wanted, named));
    TRY(cmill_results_open(&self->results, named, &self->shape, self->axis,
                           (const sample_file *[]){&self->y, &self->x}, error));
    if (results)
        TRY(cmill_results_hold(&self->results, wanted.missing || wanted.max_gap != 0,
                               self->y.has_columns, error));
    TRY(cmill_file_pass(self));
    const position_namer namer = cmill_file_position_namer(self);
    if (named->flags & CMILL_INTEGRAL_CAUTIOUS)
        TRY(cmill_findings_check_value(&self->found, namer, error));
    TRY(cmill_trace_write(&self->trace, &self->set, &self->x_axis, &self->results, self->rows,
                          call));
    TRY(cmill_results_commit(&self->results, &self->shape, results, error));

    warn_of_name(call, named->running, "--cumulative-csv writes text");
    warn_of_name(call, named->values, "without --out the values are printed");
    cmill_integral outcome = cmill_findings_report(&self->found, call, namer,
                                                   self->slabs * self->slab_lines, self->rows);
    cmill_axis_report(&self->x_axis, &self->plan, call, &outcome);
    cmill_sized_write(integral, &outcome, sizeof outcome);
    return CMILL_OK;
}

cmill_status cmill_integrate_file(cmill_context *context, const cmill_integral_job *job,
                                  const cmill_integral_files *files,
                                  cmill_integral_results **results, cmill_integral *integral,
                                  cmill_run *run, cmill_error *error) {
    if (results) *results = NULL;
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error));
    file_job *self = calloc(1, sizeof *self);
    if (!self) return cmill_call_end(&call, FAIL_MEMORY(error, "the job"));
    self->call = &call;
    const cmill_status status = integrate_file(self, job, files, results, integral);
    cmill_trace_close(&self->trace);
    cmill_results_close(&self->results);
    cmill_samples_close(&self->x);
    cmill_samples_close(&self->y);
    cmill_pages_release(&self->memory);
    free(self);
    return cmill_call_end(&call, status);
}
