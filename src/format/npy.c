/* Parses and writes NPY headers. A header is six bytes of magic, two of version, a length, and a
 * Python dict literal of that length, which gives the type, the order and the shape. */
#include "format/npy.h"

#include "base/bytes.h"
#include "base/element.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAGIC_SIZE = 6, LENGTH_AT = 8, WORD_CAPACITY = 32 };
static const uint8_t magic[MAGIC_SIZE] = {0x93, 'N', 'U', 'M', 'P', 'Y'};

bool cmill_npy_has_magic(const void *start, size_t size) {
    return size >= MAGIC_SIZE && memcmp(start, magic, MAGIC_SIZE) == 0;
}

/* Each take_ function of the dict skips white space in the terminated text at *at, and then either
 * consumes one thing or returns false. */

static void skip_space(const char **at) {
    *at += strspn(*at, " \t\r\n");
}

static bool take(const char **at, const char *token) {
    skip_space(at);
    const size_t length = strlen(token);
    if (strncmp(*at, token, length) != 0) return false;
    *at += length;
    return true;
}

static bool take_string(const char **at, char word[WORD_CAPACITY]) {
    const char *quote = "'";
    if (!take(at, quote)) {
        quote = "\"";
        if (!take(at, quote)) return false;
    }
    const size_t length = strcspn(*at, quote);
    snprintf(word, WORD_CAPACITY, "%.*s", (int)length, *at);
    *at += length;
    return take(at, quote);
}

static bool take_number(const char **at, uint64_t *number) {
    skip_space(at);
    const size_t digits = strspn(*at, "0123456789");
    if (digits == 0 || digits > 18) return false;
    *number = strtoull(*at, NULL, 10);
    *at += digits;
    take(at, "L"); /* Python 2 wrote this after a long integer. */
    return true;
}

static bool take_shape(const char **at, npy_header *header) {
    header->dimensions = 0;
    if (!take(at, "(")) return false;
    while (!take(at, ")")) {
        if (header->dimensions == NPY_MAX_DIMENSIONS) return false;
        if (!take_number(at, &header->shape[header->dimensions])) return false;
        header->dimensions++;
        if (!take(at, ",")) return take(at, ")");
    }
    return true;
}

static bool take_boolean(const char **at, bool *value) {
    *value = take(at, "True");
    return *value || take(at, "False");
}

/* Returns what an array holds whose type has this letter and cannot be read. */
static const char *describe_unsupported(char kind) {
    switch (kind) {
    case 'O': return "pickled objects";
    case 'c': return "complex numbers";
    case 'b': return "booleans";
    case 'M':
    case 'm': return "times, which astype('int64') makes numbers";
    case 'U':
    case 'S': return "strings";
    case 'V': return "raw bytes, perhaps bfloat16";
    default: return "an unsupported type";
    }
}

/* Parses a type such as "<f4": an optional byte order, a kind, and a size in bytes. */
static cmill_status parse_type(const char *descr, npy_header *header, cmill_error *error) {
    header->big_endian = descr[0] == '>';
    const bool has_byte_order = descr[0] && strchr("<>|=", descr[0]);
    const char *kind = has_byte_order ? descr + 1 : descr;
    if (kind[0] && kind[1] >= '1' && kind[1] <= '8' && !kind[2]) {
        char name[8];
        snprintf(name, sizeof name, "%c%d", kind[0], 8 * (kind[1] - '0'));
        header->type = strchr("fiu", kind[0]) ? cmill_element_named(name) : 0;
        if (header->type) return CMILL_OK;
    }
    return FAIL_INPUT(error, "the array holds %s ('%s'); save a plain float array",
                      describe_unsupported(kind[0]), descr);
}

static cmill_status fail_malformed(cmill_error *error) {
    return FAIL_DAMAGED(error, "the NPY header is malformed; save the array again with numpy.save");
}

static cmill_status parse_dict(const char *at, npy_header *header, cmill_error *error) {
    bool has_type = false, has_order = false, has_shape = false;
    if (!take(&at, "{")) return fail_malformed(error);
    bool may_have_more = true; /* Another key may follow the opening brace or a comma. */
    while (!take(&at, "}")) {
        char key[WORD_CAPACITY], descr[WORD_CAPACITY];
        if (!may_have_more || !take_string(&at, key) || !take(&at, ":"))
            return fail_malformed(error);
        if (strcmp(key, "descr") == 0) {
            if (take(&at, "["))
                return FAIL_INPUT(error,
                                  "the array is structured; save one field as a plain array");
            if (!take_string(&at, descr)) return fail_malformed(error);
            TRY(parse_type(descr, header, error));
            has_type = true;
        } else if (strcmp(key, "fortran_order") == 0 && take_boolean(&at, &header->fortran_order)) {
            has_order = true;
        } else if (strcmp(key, "shape") == 0 && take_shape(&at, header)) {
            has_shape = true;
        } else {
            return fail_malformed(error);
        }
        may_have_more = take(&at, ",");
    }
    return has_type && has_order && has_shape ? CMILL_OK : fail_malformed(error);
}

static cmill_status take_bytes(byte_stream *stream, void *to, size_t size, cmill_error *error) {
    size_t got;
    TRY(cmill_stream_read(stream, to, size, &got, error));
    if (got == size) return CMILL_OK;
    return FAIL_DAMAGED(error, "the file is cut short inside its header; save or copy it again");
}

/* Reads and checks what comes before the dict, and sets *size to the dict's length. */
static cmill_status take_dict_size(byte_stream *stream, size_t *size, cmill_error *error) {
    uint8_t start[LENGTH_AT + 4] = {0};
    size_t got;
    TRY(cmill_stream_read(stream, start, MAGIC_SIZE, &got, error));
    if (got == 0) return FAIL_DAMAGED(error, "the file is empty; give an NPY file");
    if (memcmp(start, "PK", 2) == 0)
        return FAIL_DAMAGED(
            error,
            "this is a zip archive (.npz or .pt), not an NPY file; save one array with numpy.save");
    if (!cmill_npy_has_magic(start, got))
        return FAIL_DAMAGED(error, "this is not an NPY file; save the array with numpy.save");
    TRY(take_bytes(stream, start + MAGIC_SIZE, LENGTH_AT - MAGIC_SIZE, error));
    const uint8_t version = start[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return FAIL_DAMAGED(error, "NPY version %d is unknown; save it as version 1, 2 or 3",
                            version);
    TRY(take_bytes(stream, start + LENGTH_AT, version == 1 ? 2 : 4, error));
    *size = load_le32(start + LENGTH_AT);
    if (*size <= NPY_MAX_HEADER) return CMILL_OK;
    return FAIL_INPUT(error,
                      "the NPY header is longer than the limit of %d bytes; save a plain array",
                      NPY_MAX_HEADER);
}

/* Returns the bytes of data that the header promises, or UNKNOWN_COUNT if no file is so large. */
static uint64_t promised_size(const npy_header *header) {
    uint64_t size = cmill_element_size(header->type);
    bool is_empty = false;
    for (size_t i = 0; i < header->dimensions; i++) {
        if (header->shape[i] == 0) is_empty = true;
        if (__builtin_mul_overflow(size, max_u64(header->shape[i], 1), &size) || size >> 60)
            return UNKNOWN_COUNT;
    }
    return is_empty ? 0 : size;
}

cmill_status cmill_npy_check_data_size(const npy_header *header, uint64_t size,
                                       cmill_error *error) {
    const uint64_t promised = promised_size(header);
    if (size < promised)
        return FAIL_DAMAGED(error,
                            "the file is cut short: it has %" PRIu64 " of %" PRIu64
                            " bytes of data; save or copy it again",
                            size, promised);
    /* A file is too long if batch after batch was saved to it while it was open. Reading only the
     * first would silently lose the rest. */
    if (size > promised)
        return FAIL_DAMAGED(
            error,
            "more bytes follow the array, perhaps more arrays; save each to a file of its own");
    return CMILL_OK;
}

static cmill_status take_header(byte_stream *stream, npy_header *header, cmill_error *error) {
    size_t size = 0;
    TRY(take_dict_size(stream, &size, error));
    *header = (npy_header){.data_offset = stream->position + size};
    char *dict = calloc(size + 1, 1);
    if (!dict) return FAIL_MEMORY(error, "an NPY header");
    cmill_status status = take_bytes(stream, dict, size, error);
    if (status == CMILL_OK) status = parse_dict(dict, header, error);
    free(dict);
    TRY(status);
    if (promised_size(header) == UNKNOWN_COUNT) return fail_malformed(error);
    if (!stream->is_regular) return CMILL_OK;
    return cmill_npy_check_data_size(header, stream->file.size - header->data_offset, error);
}

cmill_status cmill_npy_take_header(byte_stream *stream, npy_header *header, cmill_error *error) {
    return cmill_stream_blame(stream, take_header(stream, header, error), error);
}

cmill_status cmill_npy_read_header(const input_file *file, npy_header *header, cmill_error *error) {
    return cmill_npy_take_header(&(byte_stream){.file = *file, .is_regular = true}, header, error);
}

size_t cmill_npy_format_header(char text[NPY_MAX_WRITTEN_HEADER], cmill_type type,
                               bool fortran_order, size_t dimensions, const uint64_t *shape) {
    enum { DICT_AT = LENGTH_AT + 2, ALIGNMENT = 64 };
    const size_t size = cmill_element_size(type);
    size_t used = DICT_AT;
    used += (size_t)snprintf(text + used, NPY_MAX_WRITTEN_HEADER - used,
                             "{'descr': '%c%c%d', 'fortran_order': %s, 'shape': (",
                             size == 1 ? '|' : '<', cmill_element_name(type)[0], (int)size,
                             fortran_order ? "True" : "False");
    for (size_t i = 0; i < dimensions; i++) {
        /* Python writes a comma after the last item only in a tuple of one, such as (5,). */
        const bool has_comma = i == 0 || i + 1 < dimensions;
        used += (size_t)snprintf(text + used, NPY_MAX_WRITTEN_HEADER - used, "%s%" PRIu64 "%s",
                                 i ? " " : "", shape[i], has_comma ? "," : "");
    }
    used += (size_t)snprintf(text + used, NPY_MAX_WRITTEN_HEADER - used, "), }");
    const size_t total = max_u64(round_up(used + 1, ALIGNMENT), NPY_WRITTEN_HEADER);
    memset(text + used, ' ', total - used);
    text[total - 1] = '\n';

    const uint8_t version[] = {1, 0};
    const uint8_t length[] = {(uint8_t)(total - DICT_AT), (uint8_t)((total - DICT_AT) >> 8)};
    memcpy(text, magic, sizeof magic);
    memcpy(text + MAGIC_SIZE, version, sizeof version);
    memcpy(text + LENGTH_AT, length, sizeof length);
    return total;
}
