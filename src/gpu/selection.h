/* The lists of devices that users write. */
#ifndef CMILL_GPU_SELECTION_H
#define CMILL_GPU_SELECTION_H

#include "gpu/backend_list.h"

enum { CPU_BACKEND = BACKEND_COUNT, EVERY_ORDINAL = -1 };

typedef struct {
    size_t backend; /* in cmill_gpu_backends, or CPU_BACKEND */
    int32_t ordinal;
} device_name;

typedef struct {
    size_t count; /* 0 for "auto" */
    device_name names[MAX_DEVICES];
} device_selection;

static inline bool selection_is_auto(const device_selection *selection) {
    return selection->count == 0;
}

/* Checks the spelling only: no runtime is loaded. */
cmill_status cmill_selection_parse(device_selection *selection, const char *list,
                                   cmill_error *error);

#endif
