/* Reads a list of document ids from an NPY file. */
#ifndef CMILL_CLI_COMMANDS_ID_FILE_H
#define CMILL_CLI_COMMANDS_ID_FILE_H

#include "checkmill.h"

typedef struct {
    int64_t *ids; /* Release it with free(), even after a failure. */
    uint64_t count;
    bool has_too_large; /* The file has an id of 2^63 or more, which has become INT64_MAX. */
} id_list;

/* The file holds a 1-D array of any integer type. An empty one may have any type, since NumPy saves
 * an empty list as floats. */
cmill_status read_id_file(const char *path, id_list *list, cmill_error *error);

#endif
