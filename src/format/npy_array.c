/* Maps or reads the data of an NPY file, and watches a mapped file for changes. */
#include "format/npy_array.h"

#include "base/error.h"

#include <string.h>

static cmill_status map_or_read(npy_array *array, npy_header *header, const input_file *file,
                                bool maps, cmill_error *error) {
    TRY(cmill_npy_read_header(file, header, error));
    array->data_offset = header->data_offset;
    const uint64_t size = file->size - header->data_offset;
    if (maps && size > 0 &&
        cmill_input_map_lazily(file, &array->window, size, header->data_offset)) {
        array->data = array->window.data;
        return CMILL_OK;
    }
    TRY(cmill_fail_in(error, cmill_pages_reserve(&array->memory, size, "reading it", error),
                      file->path));
    array->data = array->memory.data;
    return cmill_input_read(file, array->memory.data, size, header->data_offset, error);
}

cmill_status cmill_npy_array_open(npy_array *array, npy_header *header, input_file *file, bool maps,
                                  cmill_error *error) {
    *array = (npy_array){0};
    TRY(cmill_watch_start(&array->mapped_file, file, error));
    array->digest = cmill_watch_digest(array->mapped_file);
    TRY(map_or_read(array, header, cmill_watch_file(array->mapped_file), maps, error));
    if (!array->window.base) { /* Changes to the file cannot affect a copy in memory. */
        cmill_watch_end(array->mapped_file);
        array->mapped_file = NULL;
    }
    return CMILL_OK;
}

cmill_status cmill_npy_array_copy(const npy_array *array, void *to, uint64_t size, uint64_t offset,
                                  cmill_error *error) {
    if (array->mapped_file)
        return cmill_input_read(cmill_watch_file(array->mapped_file), to, size,
                                array->data_offset + offset, error);
    memcpy(to, array->data + offset, size);
    return CMILL_OK;
}

void cmill_npy_array_end_copying(npy_array *array) {
    if (array->mapped_file) cmill_watch_close_if_scarce(array->mapped_file);
}

cmill_status cmill_npy_array_check(const npy_array *array, cmill_error *error) {
    return array->mapped_file ? cmill_watch_check(array->mapped_file, error) : CMILL_OK;
}

void cmill_npy_array_close(npy_array *array) {
    cmill_input_unmap(&array->window);
    cmill_watch_end(array->mapped_file);
    cmill_pages_release(&array->memory);
    *array = (npy_array){0};
}
