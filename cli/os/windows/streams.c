/* Opens, writes and captures streams of text, on Windows. */
#include "os/streams.h"

#include "os/temporary_file.h"
#include "os/windows/win32.h"

#include <io.h>
#include <stdlib.h>

/* Makes a stream that owns the file, or closes the file and returns NULL. */
static FILE *stream_of(file_handle file, const char *mode) {
    if (file < 0) return NULL;
    const int descriptor = _open_osfhandle(file, 0);
    FILE *stream = descriptor >= 0 ? _fdopen(descriptor, mode) : NULL;
    if (descriptor < 0)
        cmill_fs_close(file);
    else if (!stream)
        _close(descriptor);
    return stream;
}

/* Unlike fopen's, this handle lets other programs rename or delete the log. */
FILE *open_to_append(const char *path) {
    wide_path wide;
    if (!cmill_wide_path(&wide, path)) return NULL;
    const DWORD access = FILE_GENERIC_WRITE & ~(DWORD)FILE_WRITE_DATA;
    return stream_of(cmill_open_wide(&wide, access, OPEN_ALWAYS, 0, NULL), "ab");
}

/* The line and its end go in one call, so that no other writer comes between them. */
int write_line_directly(FILE *stream, const char *line) {
    const size_t size = strlen(line) + 1;
    char *text = malloc(size);
    if (!text) return ENOMEM;
    memcpy(text, line, size);
    text[size - 1] = '\n';
    HANDLE handle = (HANDLE)_get_osfhandle(_fileno(stream));
    DWORD written;
    const int code = check_call(WriteFile(handle, text, (DWORD)size, &written, NULL)) ? 0 : errno;
    free(text);
    return code;
}

/* The C runtime turns most errors of a broken pipe into EINVAL. */
int errno_of_write(void) {
    return cmill_errno_of(_doserrno) == EPIPE ? EPIPE : errno;
}

/* Windows has no stream in memory, but it keeps a temporary file in its cache. */
char *capture_text(text_writer *write_text, void *state) {
    FILE *stream = stream_of(cmill_fs_create_temporary(cmill_temporary_folder(NULL)), "w+b");
    if (!stream) return NULL;
    write_text(state, stream);
    const int64_t size = fflush(stream) == 0 && !ferror(stream) ? _ftelli64(stream) : -1;
    char *text = size >= 0 ? calloc((size_t)size + 1, 1) : NULL;
    rewind(stream);
    if (text && fread(text, 1, (size_t)size, stream) != (size_t)size) {
        free(text);
        text = NULL;
    }
    fclose(stream);
    return text;
}
