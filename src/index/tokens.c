/* Opens token vectors and documents' lengths, from memory or from NPY files, and reads them. */
#include "index/tokens.h"

#include "base/element.h"
#include "base/sized.h"

#include <inttypes.h>
#include <math.h>

double cmill_row_length(const float *row, size_t width) {
    enum { CHAINS = 8 }; /* Independent sums let the additions overlap. */
    double sums[CHAINS] = {0}, total = 0;
    size_t at = 0;
    for (; at + CHAINS <= width; at += CHAINS)
        for (size_t i = 0; i < CHAINS; i++) sums[i] += (double)row[at + i] * row[at + i];
    for (; at < width; at++) total += (double)row[at] * row[at];
    for (size_t i = 0; i < CHAINS; i++) total += sums[i];
    return sqrt(total);
}

/* Scales each row to unit length. One that cannot be scaled is left for validation to find. */
static cmill_status read_normalized(const row_source *source, uint64_t first, size_t count,
                                    float *to, void *staging, cmill_error *error) {
    TRY(cmill_row_source_read(source->state, first, count, to, staging, error));
    const size_t width = source->columns;
    for (float *row = to; row < to + count * width; row += width) {
        const double length = cmill_row_length(row, width);
        if (length == 0 || !isfinite(length)) continue;
        for (size_t i = 0; i < width; i++) row[i] = (float)(row[i] / length);
    }
    return CMILL_OK;
}

/* Reads float16 rows, and converts them with vector instructions that plain C may not assume. */
static cmill_status read_widened(const row_source *source, uint64_t first, size_t count, float *to,
                                 void *staging, cmill_error *error) {
    enum { ELEMENTS_PER_READ = 32768 };
    const token_input *input = source->state;
    const size_t width = source->columns, rows_per_read = ELEMENTS_PER_READ / width;
    for (size_t done = 0; done < count; done += rows_per_read) {
        const size_t taken = min_u64(rows_per_read, count - done);
        TRY(cmill_row_source_read_halves(&input->stored, first + done, taken, staging, error));
        input->kernel->widen(to + done * width, staging, taken * width);
    }
    return CMILL_OK;
}

static cmill_status read_stored_halves(const row_source *source, uint64_t first, size_t count,
                                       uint16_t *to, cmill_error *error) {
    const token_input *input = source->state;
    return cmill_row_source_read_halves(&input->stored, first, count, to, error);
}

static row_source widened_rows(const token_input *input) {
    const row_source *stored = &input->stored;
    if (!stored->read_halves || stored->matrix.gpu_memory) return *stored;
    row_source rows = derived_rows(stored, read_widened);
    rows.state = input;
    rows.read_halves = read_stored_halves;
    rows.staging_row_size = stored->columns * sizeof(uint16_t);
    return rows;
}

static cmill_status open_vectors(token_input *input, const cmill_plaid_tokens *given,
                                 cmill_error *error) {
    const bool has_matrix = given->vectors != NULL, has_files = given->vector_file_count > 0;
    if (has_matrix == has_files)
        return FAIL_INPUT(error, "give the vectors either as a matrix or as files");
    if (has_matrix) {
        TRY(cmill_row_source_of_matrix(&input->stored, given->vectors, "vectors", error));
        input->stored_size = input->stored.rows * input->stored.columns *
                             matrix_element_size(input->stored.matrix.type);
    } else {
        REQUIRE_POINTER(given->vector_files, error);
        TRY(cmill_npy_rows_open(&input->vector_files, given->vector_files, given->vector_file_count,
                                error));
        input->stored = cmill_row_source_of_files(&input->vector_files, given->vector_files[0]);
        input->stored_size = input->vector_files.data_size;
    }
    if (input->stored.columns == 0 || input->stored.columns > CMILL_PLAID_MAX_INDEX_WIDTH)
        return FAIL_INPUT(error, PATH_FORMAT " has width %" PRIu64 "; give a width of 1 to %d",
                          input->stored.name, input->stored.columns, CMILL_PLAID_MAX_INDEX_WIDTH);
    input->normalizes = given->normalize;
    input->widened = widened_rows(input);
    input->scaled =
        given->normalize ? derived_rows(&input->widened, read_normalized) : input->widened;
    return CMILL_OK;
}

static cmill_status open_lengths(token_input *input, const cmill_plaid_tokens *given,
                                 cmill_error *error) {
    if (given->lengths && given->length_file_count > 0)
        return FAIL_INPUT(error, "give the lengths either as an array or as files");
    input->lengths = given->lengths;
    input->document_count = given->length_count;
    input->lengths_name = "lengths";
    if (given->length_file_count > 0) {
        REQUIRE_POINTER(given->length_files, error);
        TRY(cmill_npy_integers_open(&input->length_files, given->length_files,
                                    given->length_file_count, error));
        input->document_count = input->length_files.rows;
        if (given->length_file_count == 1) input->lengths_name = given->length_files[0];
    } else if (given->length_count > 0) {
        REQUIRE_POINTER(given->lengths, error);
    }
    input->has_lengths = given->lengths || given->length_file_count > 0;
    if (input->document_count <= CMILL_PLAID_MAX_DOCUMENTS) return CMILL_OK;
    return FAIL_INPUT(error, PATH_FORMAT " lists %" PRIu64 " documents; give at most %d",
                      input->lengths_name, input->document_count, CMILL_PLAID_MAX_DOCUMENTS);
}

static void set_rows(const api_call *call, token_input *input, row_source rows) {
    input->rows = rows;
    input->own = share_of_rows(&rows, cmill_ranks_share(call, rows.rows));
}

cmill_status cmill_tokens_open(api_call *call, token_input *input,
                               const cmill_plaid_tokens *tokens) {
    cmill_error *error = call->error;
    *input = (token_input){.kernel = pick_kernel(cmill_assign_builds, call->context->features)};
    cmill_plaid_tokens given;
    TRY(SIZED_READ(&given, tokens, error));
    TRY(open_vectors(input, &given, error));
    set_rows(call, input, input->scaled);
    return open_lengths(input, &given, error);
}

void cmill_tokens_close(token_input *input) {
    cmill_npy_rows_close(&input->vector_files);
    cmill_npy_rows_close(&input->length_files);
    cmill_kept_rows_close(&input->kept);
}

void cmill_tokens_use_kept_rows(const api_call *call, token_input *input) {
    set_rows(call, input, cmill_kept_rows_source(&input->kept));
}

cmill_error cmill_name_stored_row(const token_input *input, uint64_t row) {
    cmill_error name;
    uint64_t within = row;
    const char *path = input->vector_files.shards
                           ? cmill_npy_rows_locate(&input->vector_files, &within)
                           : input->stored.name;
    cmill_error_format(&name, PATH_FORMAT ": row %" PRIu64, path, within);
    if (within != row)
        cmill_error_format(&name, "%s (%" PRIu64 " of all the files)", name.message, row);
    return name;
}

/* Reads the next length as it is stored. A double holds that of any integer type well enough to
 * check it. */
static cmill_status next_unchecked(length_reader *reader, double *length, cmill_error *error) {
    const token_input *input = reader->input;
    const uint64_t document = reader->documents;
    reader->documents++;
    if (input->lengths) {
        *length = (double)input->lengths[document];
        return CMILL_OK;
    }
    uint64_t staging[LENGTHS_PER_READ];
    if (document % LENGTHS_PER_READ == 0)
        TRY(cmill_npy_integers_read(&input->length_files, document,
                                    min_u64(LENGTHS_PER_READ, input->document_count - document),
                                    reader->lengths, staging, error));
    *length = reader->lengths[document % LENGTHS_PER_READ];
    return CMILL_OK;
}

cmill_status cmill_tokens_check_lengths(api_call *call, const token_input *input) {
    const uint64_t rows = input->stored.rows;
    if (!input->has_lengths && rows > 0)
        return FAIL_INPUT(call->error,
                          "there are no lengths; give each document's number of tokens");
    length_reader reader = {.input = input};
    double sum = 0, length = 0;
    cmill_call_begin_stage(call, "checking lengths", "documents", input->document_count);
    while (reader.documents < input->document_count) {
        if (reader.documents % LENGTHS_PER_READ == 0)
            TRY(cmill_call_report(call, reader.documents));
        TRY(next_unchecked(&reader, &length, call->error));
        if (length < 0)
            return FAIL_INPUT(call->error,
                              PATH_FORMAT ": length %" PRIu64 " is %.0f; a length is 0 or more",
                              input->lengths_name, reader.documents - 1, length);
        sum += length;
    }
    if (sum == (double)rows) return CMILL_OK;
    /* If the last length equals the number of rows, the caller has probably given offsets. */
    return FAIL_INPUT(call->error,
                      PATH_FORMAT ": the lengths sum to %.0f, but the vectors have %" PRIu64
                                  " rows; give each one's number of tokens%s",
                      input->lengths_name, sum, rows,
                      length == (double)rows ? ", not where it ends" : "");
}

cmill_status cmill_next_length(length_reader *reader, uint64_t *length, cmill_error *error) {
    const token_input *input = reader->input;
    const double left = (double)(input->stored.rows - reader->stored_rows);
    double value;
    TRY(next_unchecked(reader, &value, error));
    if (value < 0 || value > left || (reader->documents == input->document_count && value < left))
        return FAIL_CHANGED(
            error, PATH_FORMAT " changed while it was read; try again when nothing is writing it",
            input->lengths_name);
    reader->stored_rows += (uint64_t)value;
    uint64_t end = reader->stored_rows;
    if (leaves_rows_out(input))
        TRY(cmill_kept_before(&input->kept, &reader->block, reader->stored_rows, &end, error));
    *length = end - reader->tokens;
    reader->tokens = end;
    return CMILL_OK;
}
