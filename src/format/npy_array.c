#include "format/npy_array.h"

#include "base/error.h"

static cmill_status take_data(npy_array *array, npy_header *header, const input_file *file,
                              bool maps, cmill_error *error) {
    TRY(cmill_npy_read_header(file, header, error));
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

cmill_status cmill_npy_array_open(npy_array *array, npy_header *header, const char *path, bool maps,
                                  cmill_error *error) {
    *array = (npy_array){0};
    input_file file;
    TRY(cmill_input_open(&file, path, error));
    const cmill_status status = take_data(array, header, &file, maps, error);
    cmill_input_close(&file);
    return status;
}

void cmill_npy_array_close(npy_array *array) {
    cmill_input_unmap(&array->window);
    cmill_pages_release(&array->memory);
    array->data = NULL;
}
