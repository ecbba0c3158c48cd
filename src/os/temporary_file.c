/* Chooses the folder for temporary files, and creates them. */
#include "os/temporary_file.h"

#include "base/error.h"
#include "os/environment.h"
#include "os/file_writing.h"
#include "os/name_calls.h"

const char *cmill_temporary_folder(const char *chosen) {
    if (chosen) return chosen;
    const char *folder = cmill_environment("TMPDIR");
    return folder ? folder : cmill_fs_temporary_folder();
}

cmill_status cmill_temporary_check_folder(const char *folder, cmill_error *error) {
    file_handle descriptor;
    TRY(cmill_open_unnamed(folder, &descriptor, error));
    cmill_fs_close(descriptor);
    return CMILL_OK;
}

cmill_status cmill_temporary_open(output_file *file, const char *folder, cmill_error *error) {
    *file = (output_file){.path = folder};
    return cmill_open_unnamed(folder, &file->descriptor, error);
}

void cmill_temporary_read_back(input_file *input, const output_file *written, uint64_t size) {
    cmill_input_close(input);
    input->descriptor = written->descriptor;
    input->size = size;
}
