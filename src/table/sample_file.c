/* What opening and reading a file of samples have in common: its sizes, and closing it. */
#include "table/sample_file.h"

#include "base/element.h"
#include "base/error.h"
#include "os/memory.h"

#include <inttypes.h>
#include <stdlib.h>

uint64_t cmill_samples_count(const npy_header *array) {
    uint64_t count = 1;
    for (size_t i = 0; i < array->dimensions; i++) count *= array->shape[i];
    return array->dimensions > 0 && array->shape[0] == UNKNOWN_COUNT ? UNKNOWN_COUNT : count;
}

static cmill_status fail_past_end(const sample_request *request, uint64_t file_size,
                                  cmill_error *error) {
    if (request->offset > file_size)
        return FAIL_INPUT(error,
                          "offset %" PRIu64 " is past the end of the file, which has %" PRIu64
                          " bytes; give a smaller one",
                          request->offset, file_size);
    return FAIL_INPUT(error,
                      "offset %" PRIu64 " and size %" PRIu64
                      " pass the end of the file, which has %" PRIu64 " bytes; shorten the range",
                      request->offset, request->size, file_size);
}

cmill_status cmill_samples_check_raw_size(const sample_file *file, uint64_t size,
                                          cmill_error *error) {
    const sample_request *request = &file->request;
    if (request->offset > size || request->size > size - request->offset)
        return fail_past_end(request, size, error);
    if (request->size || size % cmill_element_size(file->stored.type) == 0) return CMILL_OK;
    return FAIL_DAMAGED(
        error,
        "its %" PRIu64
        " bytes are not a whole number of %s samples; check the type, or give a size",
        size, cmill_element_name(file->stored.type));
}

void cmill_samples_close(sample_file *file) {
    cmill_input_unmap(&file->window);
    cmill_table_close(file->text);
    cmill_sound_close(file->sound);
    cmill_gzip_close(file->gzip);
    cmill_stream_close(&file->bytes);
    cmill_aligned_free(file->buffer);
}
