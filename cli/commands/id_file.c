/* Converts an NPY array of integers into the int64 ids that the library takes. */
#include "commands/id_file.h"

#include "base/element.h"
#include "base/error.h"
#include "format/npy_array.h"

#include <stdlib.h>

/* An element of 64 bits keeps its bits, since a double would round it. */
static int64_t widen(const uint8_t *element, cmill_type type) {
    if (cmill_element_size(type) == sizeof(int64_t)) {
        int64_t id;
        memcpy(&id, element, sizeof id);
        return id;
    }
    double id;
    cmill_elements_to_f64(&id, element, type, 0, 1);
    return (int64_t)id;
}

static cmill_status convert(const char *path, const npy_header *header, const uint8_t *data,
                            id_list *list, cmill_error *error) {
    if (header->dimensions != 1 || (element_is_float(header->type) && header->shape[0] > 0))
        return FAIL_INPUT(error,
                          PATH_FORMAT " is a %zu-D array of %s; give a 1-D array of integer ids",
                          path, header->dimensions, cmill_element_name(header->type));
    list->count = header->shape[0];
    list->ids = calloc(list->count + 1, sizeof *list->ids);
    if (!list->ids) return FAIL_MEMORY(error, "the ids");
    const size_t size = cmill_element_size(header->type);
    for (uint64_t i = 0; i < list->count; i++) {
        uint8_t element[sizeof(uint64_t)];
        memcpy(element, data + i * size, size);
        if (header->big_endian) cmill_elements_swap_bytes(element, size, 1);
        list->ids[i] = widen(element, header->type);
        if (header->type == CMILL_U64 && list->ids[i] < 0) {
            list->ids[i] = INT64_MAX;
            list->has_too_large = true;
        }
    }
    return CMILL_OK;
}

cmill_status read_id_file(const char *path, id_list *list, cmill_error *error) {
    *list = (id_list){0};
    input_file file;
    TRY(cmill_input_open(&file, path, error));
    npy_array array = {0};
    npy_header header;
    cmill_status status = cmill_npy_array_open(&array, &header, &file, false, error);
    if (status == CMILL_OK) status = convert(path, &header, array.data, list, error);
    cmill_npy_array_close(&array);
    return status;
}
