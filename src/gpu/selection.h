/* A selection is the list of devices that a user writes, such as "cpu,cuda:0", or the word
 * "auto". */
#ifndef CMILL_GPU_SELECTION_H
#define CMILL_GPU_SELECTION_H

#include "gpu/backend_list.h"

enum { CPU_BACKEND = BACKEND_COUNT, EVERY_ORDINAL = -1 };

typedef struct {
    size_t backend;  /* an index into cmill_gpu_backends, or CPU_BACKEND */
    int32_t ordinal; /* the number after the colon, or EVERY_ORDINAL if there is none */
} device_name;

typedef struct {
    size_t count; /* 0 for "auto" */
    device_name names[MAX_DEVICES];
} device_selection;

static inline bool selection_is_auto(const device_selection *selection) {
    return selection->count == 0;
}

/* Parses a list of devices. It loads no runtime, so it does not check that the devices exist. */
cmill_status cmill_selection_parse(device_selection *selection, const char *list,
                                   cmill_error *error);

#endif
