/* Creates temporary folders. */
#include "os/scratch_folder.h"

#include "base/error.h"
#include "os/entropy.h"
#include "os/private_file.h"
#include "os/system_error.h"
#include "os/temporary_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

cmill_status create_scratch_folder(char path[PATH_CAPACITY], cmill_error *error) {
    const char *parent = cmill_temporary_folder(NULL);
    uint64_t number;
    TRY(draw_random(&number, sizeof number, error));
    char name[32];
    snprintf(name, sizeof name, "checkmill-%016" PRIx64, number);
    if (cmill_join_path(path, parent, name) && make_private_folder(path)) return CMILL_OK;
    return cmill_fail_errno(error, errno, "create a temporary folder in", parent);
}
