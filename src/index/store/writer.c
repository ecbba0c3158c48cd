/* Writes an index's chunks of tokens, its tables and its metadata, in fast-plaid's format. */
#include "index/store/writer.h"

#include "base/element.h"
#include "format/npy.h"
#include "index/store/layout.h"
#include "index/store/packing.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { TEXT_PER_WRITE = 16384, MAX_ITEM_LENGTH = 32 };

cmill_status cmill_writer_put_array(const index_writer *writer, const char *name, cmill_type type,
                                    uint64_t rows, uint64_t columns, const void *data) {
    if (!is_root_rank(writer->call)) return CMILL_OK;
    cmill_error *error = writer->call->error;
    const uint64_t size = rows * max_u64(columns, 1) * cmill_element_size(type);
    char header[NPY_MAX_WRITTEN_HEADER];
    cmill_npy_format_header(header, type, false, columns ? 2 : 1, (uint64_t[]){rows, columns});
    /* The room is claimed before the header is written. An NFS client that writes the last page of
     * a file believes that it knows all of that page, and would later write the whole page over
     * what another machine has put there. */
    if (!data)
        TRY(cmill_folder_reserve(writer->target.folder, name, NPY_WRITTEN_HEADER + size, error));
    TRY(cmill_folder_write(writer->target.folder, name, header, NPY_WRITTEN_HEADER, 0, error));
    if (!data) return CMILL_OK;
    return cmill_folder_write(writer->target.folder, name, data, size, NPY_WRITTEN_HEADER, error);
}

/* Writes a short text file, on the root rank only. */
PRINTF_LIKE(3, 4)
static cmill_status put_text(const index_writer *writer, const char *name, const char *format,
                             ...) {
    if (!is_root_rank(writer->call)) return CMILL_OK;
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return cmill_folder_write(writer->target.folder, name, text, (uint64_t)size, 0,
                              writer->call->error);
}

/* Writes the next `count` lengths as a JSON array. The other ranks write nothing, but they read the
 * lengths too, because they need to know where the chunk ends. */
static cmill_status put_lengths(const index_writer *writer, size_t chunk, length_reader *reader,
                                uint64_t count) {
    cmill_error *error = writer->call->error;
    const file_name name = cmill_chunk_file_name(CHUNK_LENGTHS, chunk);
    char text[TEXT_PER_WRITE + MAX_ITEM_LENGTH];
    uint64_t used = 0, offset = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t length;
        TRY(cmill_next_length(reader, &length, error));
        if (!is_root_rank(writer->call)) continue;
        used += (uint64_t)snprintf(text + used, MAX_ITEM_LENGTH, "%c%" PRIu64 "%s", i ? ',' : '[',
                                   length, i + 1 == count ? "]\n" : "");
        if (used < TEXT_PER_WRITE && i + 1 < count) continue;
        TRY(cmill_folder_write(writer->target.folder, name.text, text, used, offset, error));
        offset += used;
        used = 0;
    }
    return CMILL_OK;
}

static size_t token_width(const index_writer *writer) {
    return writer->target.tokens->rows.columns;
}

static size_t packed_row_size(const index_writer *writer) {
    return packed_size(token_width(writer), writer->target.nbits);
}

/* Writes the lengths and metadata of the next chunk of documents, and claims room for its tokens.
 */
static cmill_status start_chunk(const index_writer *writer, size_t chunk, length_reader *reader) {
    const uint64_t first = reader->tokens;
    const uint64_t documents =
        min_u64(CHUNK_DOCUMENTS, reader->input->document_count - reader->documents);
    TRY(put_lengths(writer, chunk, reader, documents));
    const uint64_t tokens = reader->tokens - first;
    writer->chunk_starts[chunk + 1] = reader->tokens;
    TRY(cmill_writer_put_array(writer, cmill_chunk_file_name(CHUNK_CODES, chunk).text, CMILL_I64,
                               tokens, 0, NULL));
    TRY(cmill_writer_put_array(writer, cmill_chunk_file_name(CHUNK_RESIDUALS, chunk).text, CMILL_U8,
                               tokens, packed_row_size(writer), NULL));
    return put_text(writer, cmill_chunk_file_name(CHUNK_METADATA, chunk).text,
                    "{\"num_documents\": %" PRIu64 ", \"num_embeddings\": %" PRIu64
                    ", \"embedding_offset\": %" PRIu64 "}\n",
                    documents, tokens, first);
}

cmill_status cmill_writer_open(index_writer *writer, api_call *call, index_target target) {
    const size_t chunks = divide_up(target.tokens->document_count, CHUNK_DOCUMENTS);
    *writer = (index_writer){.call = call,
                             .target = target,
                             .chunk_count = chunks,
                             .chunk_starts = calloc(chunks + 1, sizeof *writer->chunk_starts)};
    if (!writer->chunk_starts) return FAIL_MEMORY(call->error, "the list of chunks");
    length_reader reader = {.input = target.tokens};
    cmill_call_begin_stage(call, "making room", "documents", target.tokens->document_count);
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        TRY(cmill_call_report(call, reader.documents));
        TRY(start_chunk(writer, chunk, &reader));
    }
    return cmill_writer_publish(writer);
}

cmill_status cmill_writer_publish(const index_writer *writer) {
    TRY(cmill_folder_flush(writer->target.folder, writer->call->error));
    return ranks_barrier(writer->call);
}

void cmill_writer_close(index_writer *writer) {
    free(writer->chunk_starts);
    writer->chunk_starts = NULL;
}

/* A run of tokens that lies within one chunk. */
typedef struct {
    size_t chunk, count;
    uint64_t within; /* the first token's place in the chunk */
} chunk_span;

/* Returns as much of a range of tokens as lies in the chunk where the range starts. */
static chunk_span first_span(const index_writer *writer, uint64_t first, size_t count) {
    const size_t chunk = last_at_most(writer->chunk_starts, writer->chunk_count, first);
    return (chunk_span){chunk, min_u64(count, writer->chunk_starts[chunk + 1] - first),
                        first - writer->chunk_starts[chunk]};
}

cmill_status cmill_writer_put_tokens(const void *writer, uint64_t first, size_t count,
                                     const int64_t *codes, const uint8_t *packed,
                                     cmill_error *error) {
    const index_writer *self = writer;
    const size_t size = packed_row_size(self);
    for (size_t done = 0; done < count;) {
        const chunk_span span = first_span(self, first + done, count - done);
        TRY(cmill_folder_write(
            self->target.folder, cmill_chunk_file_name(CHUNK_CODES, span.chunk).text, codes + done,
            span.count * sizeof *codes, NPY_WRITTEN_HEADER + span.within * sizeof *codes, error));
        TRY(cmill_folder_write(self->target.folder,
                               cmill_chunk_file_name(CHUNK_RESIDUALS, span.chunk).text,
                               packed + done * size, span.count * size,
                               NPY_WRITTEN_HEADER + span.within * size, error));
        done += span.count;
    }
    return CMILL_OK;
}

cmill_status cmill_writer_sync(const index_writer *writer, uint64_t *size) {
    cmill_error *error = writer->call->error;
    if (is_root_rank(writer->call)) return cmill_folder_sync(writer->target.folder, size, error);
    /* Another rank syncs only the files that it has written to. */
    const row_share *own = &writer->target.tokens->own;
    for (uint64_t done = 0; done < own->rows.rows;) {
        const chunk_span span = first_span(writer, own->first + done, own->rows.rows - done);
        for (chunk_file file = CHUNK_CODES; file <= CHUNK_RESIDUALS; file++)
            TRY(cmill_folder_sync_file(writer->target.folder,
                                       cmill_chunk_file_name(file, span.chunk).text, error));
        done += span.count;
    }
    TRY(cmill_folder_sync_file(writer->target.folder, LISTS_FILE, error));
    return cmill_folder_flush(writer->target.folder, error);
}

cmill_status cmill_writer_get_codes(const index_writer *writer, uint64_t first, size_t count,
                                    int64_t *codes, cmill_error *error) {
    for (size_t done = 0; done < count;) {
        const chunk_span span = first_span(writer, first + done, count - done);
        TRY(cmill_folder_read(writer->target.folder,
                              cmill_chunk_file_name(CHUNK_CODES, span.chunk).text, codes + done,
                              span.count * sizeof *codes,
                              NPY_WRITTEN_HEADER + span.within * sizeof *codes, error));
        done += span.count;
    }
    return CMILL_OK;
}

static cmill_status put_metadata(const index_writer *writer) {
    const index_target *target = &writer->target;
    TRY(put_text(writer, PLAN_FILE, "{\"nbits\": %u, \"num_chunks\": %zu}\n", target->nbits,
                 writer->chunk_count));

    /* The mean length is printed as two integers, because %f would use the locale's decimal mark.
     */
    const uint64_t tokens = target->tokens->rows.rows, documents = target->tokens->document_count;
    const uint64_t fraction = (uint64_t)((double)(tokens % documents) / (double)documents * 1e15);
    return put_text(
        writer, METADATA_FILE,
        "{\n  \"" FORMAT_KEY
        "\": %d,\n  \"num_chunks\": %zu,\n  \"nbits\": %u,\n  \"num_partitions\": %" PRIu64
        ",\n  \"num_embeddings\": %" PRIu64 ",\n  \"avg_doclen\": %" PRIu64 ".%015" PRIu64
        ",\n  \"num_documents\": %" PRIu64 ",\n  \"embedding_dim\": %zu"
        ",\n  \"next_plaid_compatible\": true\n}\n",
        INDEX_FORMAT, writer->chunk_count, target->nbits, target->centroid_count, tokens,
        tokens / documents, fraction, documents, token_width(writer));
}

cmill_status cmill_writer_put_tables(const index_writer *writer, const float *centroids,
                                     const residual_tables *tables) {
    const uint32_t buckets = 1U << writer->target.nbits;
    const size_t width = token_width(writer);
    TRY(cmill_writer_put_array(writer, CENTROIDS_FILE, CMILL_F32, writer->target.centroid_count,
                               width, centroids));
    TRY(cmill_writer_put_array(writer, CUTOFFS_FILE, CMILL_F32, buckets - 1, 0,
                               tables->buckets.cutoffs));
    TRY(cmill_writer_put_array(writer, WEIGHTS_FILE, CMILL_F32, buckets, 0,
                               tables->buckets.weights));
    TRY(cmill_writer_put_array(writer, MAGNITUDES_FILE, CMILL_F32, width, 0,
                               tables->mean_magnitudes));
    TRY(cmill_writer_put_array(writer, THRESHOLD_FILE, CMILL_F32, 1, 0, &tables->threshold));
    return put_metadata(writer);
}
