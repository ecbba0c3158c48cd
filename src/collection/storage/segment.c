/* Opens a segment, and checks everything in it that a reader will use as an offset. */
#include "collection/storage/segment.h"

#include "os/memory.h"
#include "os/path.h"

#include <math.h>
#include <stdlib.h>

#define WRONG_CHECKSUM "does not match its checksum"

/* No element of a sound token, centroid or weight comes near this. It keeps every score finite. */
#define MAX_ELEMENT 1e6F

cmill_status cmill_segment_sum_part(api_call *call, const uint8_t *file, const segment_shape *shape,
                                    segment_part part, uint64_t *checksum) {
    const uint64_t step = 16 * MIB, first = section_offset(shape, first_section(part));
    const uint64_t size = section_offset(shape, first_section(part + 1)) - first;
    if (size > step) cmill_call_begin_stage(call, "computing checksums", "bytes", size);
    *checksum = 0;
    for (uint64_t done = 0; done < size; done += step) {
        if (size > step) TRY(cmill_call_report(call, done));
        *checksum += digest_bytes(file + first + done, min_u64(step, size - done), done / 8);
    }
    return CMILL_OK;
}

cmill_status cmill_segment_check_part(api_call *call, const segment *self, segment_part part) {
    uint64_t checksum;
    TRY(cmill_segment_sum_part(call, self->file.data, &self->header.shape, part, &checksum));
    if (checksum == self->header.checksums[part]) return CMILL_OK;
    return FAIL_DAMAGED_COLLECTION(call->error, self->path, WRONG_CHECKSUM);
}

/* Within these limits, no size that is computed from the shape overflows. */
static bool is_possible(const segment_shape *shape) {
    const bool has_rows = shape->tokens > 0 || shape->centroids > 0;
    return shape->is_raw <= 1 && shape->width <= CMILL_PLAID_MAX_INDEX_WIDTH &&
           (shape->width > 0 || !has_rows) &&
           cmill_packing_check(shape->nbits, shape->width, NULL) == CMILL_OK &&
           shape->documents <= CMILL_PLAID_MAX_DOCUMENTS && shape->tokens <= (uint64_t)1 << 44 &&
           shape->bucket_sets <= MAX_BUCKET_SETS && shape->entries <= shape->tokens &&
           shape->centroids <= CMILL_PLAID_MAX_CENTROIDS &&
           shape->lists <= CMILL_PLAID_MAX_CENTROIDS &&
           (!shape->is_raw || (shape->tokens <= UINT32_MAX && shape->centroids == 0));
}

static cmill_status read_header(segment *self, const input_file *file, uint64_t checksum,
                                cmill_error *error) {
    segment_header *header = &self->header;
    if (file->size < sizeof *header)
        return FAIL_DAMAGED_COLLECTION(error, self->path, "is cut short");
    TRY(cmill_input_read(file, header, sizeof *header, 0, error));
    if (header->checksum != checksum || header_checksum(header) != checksum ||
        !is_possible(&header->shape))
        return FAIL_DAMAGED_COLLECTION(error, self->path, WRONG_CHECKSUM);
    const uint64_t size = section_offset(&header->shape, SECTIONS);
    if (file->size == size) return CMILL_OK;
    return FAIL_DAMAGED_COLLECTION(error, self->path,
                                   file->size < size ? "is cut short" : "is too long");
}

/* Returns whether `count` starts and a total rise from 0 to `total`. */
static bool are_starts(const uint64_t *starts, uint64_t count, uint64_t total) {
    for (uint64_t i = 0; i < count; i++)
        if (starts[i] > starts[i + 1]) return false;
    return starts[0] == 0 && starts[count] == total;
}

static bool has_sound_directory(const segment *self) {
    const segment_shape *shape = &self->header.shape;
    for (uint64_t place = 1; place < shape->documents; place++)
        if (self->numbers[place - 1] >= self->numbers[place]) return false;
    return are_starts(self->starts, shape->documents, shape->tokens) &&
           are_starts(self->list_starts, shape->lists, shape->entries);
}

static const void *in_directory(const segment *self, segment_section section) {
    return self->directory + section_offset(&self->header.shape, section) - sizeof self->header;
}

/* The directory is copied, so that damage to the file cannot later lead a reader out of bounds. */
static cmill_status read_directory(segment *self, const input_file *file, cmill_error *error) {
    const segment_shape *shape = &self->header.shape;
    const uint64_t size = section_offset(shape, first_section(PART_CODEBOOK)) - sizeof self->header;
    self->directory = malloc(size);
    self->has_tokens = calloc(shape->documents / 64 + 1, sizeof *self->has_tokens);
    if (!self->directory || !self->has_tokens) return FAIL_MEMORY(error, "a segment's directory");
    TRY(cmill_input_read(file, self->directory, size, sizeof self->header, error));
    self->numbers = in_directory(self, SECTION_NUMBERS);
    self->starts = in_directory(self, SECTION_STARTS);
    self->bucket_sets = shape->is_raw ? NULL : in_directory(self, SECTION_BUCKET_SETS);
    self->list_starts = in_directory(self, SECTION_LIST_STARTS);
    if (digest_bytes(self->directory, size, 0) != self->header.checksums[PART_DIRECTORY] ||
        !has_sound_directory(self))
        return FAIL_DAMAGED_COLLECTION(error, self->path, WRONG_CHECKSUM);
    for (uint64_t place = 0; place < shape->documents; place++) {
        if (document_length(self, place) == 0) continue;
        self->has_tokens[place / 64] |= (uint64_t)1 << place % 64;
        self->documents_with_tokens++;
        if (self->bucket_sets && self->bucket_sets[place] >= self->bucket_sets_needed)
            self->bucket_sets_needed = (size_t)self->bucket_sets[place] + 1;
    }
    return CMILL_OK;
}

static cmill_status read_file(api_call *call, segment *self, const input_file *file,
                              uint64_t checksum) {
    TRY(read_header(self, file, checksum, call->error));
    TRY(read_directory(self, file, call->error));
    if (!cmill_input_map_lazily(file, &self->file, file->size, 0))
        return FAIL(call->error, CMILL_ERROR_MEMORY,
                    "cannot map " PATH_FORMAT " into memory; check " MEMORY_LIMITS, self->path);
    return self->header.shape.is_raw ? cmill_segment_check_part(call, self, PART_TOKENS) : CMILL_OK;
}

static cmill_status fill_segment(api_call *call, segment *self, const char *folder,
                                 uint64_t checksum) {
    char path[PATH_CAPACITY];
    cmill_join_path(path, folder, self->name.text); /* Opening the collection checked the room. */
    self->path = malloc(strlen(path) + 1);
    if (!self->path) return FAIL_MEMORY(call->error, "a segment");
    memcpy(self->path, path, strlen(path) + 1);
    input_file file;
    TRY(cmill_input_open(&file, self->path, call->error));
    const cmill_status status = read_file(call, self, &file, checksum);
    cmill_input_close(&file);
    return status;
}

cmill_status cmill_segment_open(api_call *call, const char *folder, const segment_name *name,
                                uint64_t checksum, segment **opened) {
    *opened = NULL;
    segment *self = calloc(1, sizeof *self);
    if (!self) return FAIL_MEMORY(call->error, "a segment");
    atomic_init(&self->references, 1);
    self->name = *name;
    const cmill_status status = fill_segment(call, self, folder, checksum);
    if (status == CMILL_OK)
        *opened = self;
    else
        cmill_segment_release(self);
    return status;
}

void cmill_segment_release(segment *self) {
    if (!self || atomic_fetch_sub(&self->references, 1) > 1) return;
    codecs_release(&self->raw_codec);
    cmill_input_unmap(&self->file);
    free(self->raw_codes);
    free(self->has_tokens);
    free(self->directory);
    free(self->path);
    free(self);
}

cmill_status cmill_segment_check_elements(const segment *self, const float *elements, size_t count,
                                          cmill_error *error) {
    unsigned are_sound = true;
    for (size_t i = 0; i < count; i++) are_sound &= fabsf(elements[i]) <= MAX_ELEMENT;
    return are_sound ? CMILL_OK
                     : FAIL_DAMAGED_COLLECTION(error, self->path, "holds a number that is huge");
}

cmill_status cmill_segment_prepare_raw(segment *self, cmill_error *error) {
    static const float zeros[256];
    const segment_shape *shape = &self->header.shape;
    if (self->raw_codes || shape->tokens == 0) return CMILL_OK;
    const codec_source source = {.centroids = (const void *)section_data(self, SECTION_ROWS),
                                 .centroid_count = shape->tokens,
                                 .width = shape->width,
                                 .code_size = sizeof *self->raw_codes,
                                 .nbits = (uint32_t)shape->nbits,
                                 .weights = zeros,
                                 .codec_count = 1};
    TRY(cmill_segment_check_elements(self, source.centroids, shape->tokens * shape->width, error));
    codecs_release(&self->raw_codec);
    TRY(cmill_codecs_make(&self->raw_codec, source, error));
    self->raw_codes = malloc(shape->tokens * sizeof *self->raw_codes);
    if (!self->raw_codes) return FAIL_MEMORY(error, "a segment's codes");
    for (uint32_t token = 0; token < shape->tokens; token++) self->raw_codes[token] = token;
    return CMILL_OK;
}
