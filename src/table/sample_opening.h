/* Opening a file of samples. */
#ifndef CMILL_TABLE_SAMPLE_OPENING_H
#define CMILL_TABLE_SAMPLE_OPENING_H

#include "table/sample_file.h"

/* Opens the file that `file->request` names, and finds its format and the shape of its array. The
 * rest of `file` must be zero, and `file` must not move afterwards. Close it even if this fails. */
cmill_status cmill_samples_open(sample_file *file, cmill_error *error);

#endif
