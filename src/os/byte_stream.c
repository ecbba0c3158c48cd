/* Reads a regular file by offset, and anything else as a pipe whose wait can be cancelled. */
#include "os/byte_stream.h"

#include "base/error.h"
#include "os/file_calls.h"
#include "os/system_error.h"

#include <errno.h>
#include <string.h>

enum { PIPE_POLL_MS = 20 };

/* Reads until *got reaches `size` or the pipe ends. */
static cmill_status read_pipe(byte_stream *stream, uint8_t *to, size_t size, size_t *got,
                              cmill_error *error) {
    while (*got < size && !stream->has_ended) {
        if (stream->waiter.poll) TRY(stream->waiter.poll(stream->waiter.state));
        if (stream->filter.read) {
            size_t filtered;
            TRY(stream->filter.read(stream->filter.state, to + *got, size - *got, &filtered,
                                    error));
            *got += filtered;
            stream->has_ended = filtered == 0;
            continue;
        }
        const int64_t more =
            cmill_fs_read_next(stream->file.descriptor, to + *got, size - *got, PIPE_POLL_MS);
        if (more < 0 && errno != EINTR && errno != EAGAIN)
            return cmill_fail_errno(error, errno, "read", stream->file.path);
        if (more > 0) *got += (size_t)more;
        stream->has_ended = more == 0;
    }
    return CMILL_OK;
}

/* Reads a regular file's first bytes into `start`. */
static cmill_status read_start(byte_stream *stream, cmill_error *error) {
    stream->start_size = min_u64(sizeof stream->start, stream->file.size);
    return cmill_input_read(&stream->file, stream->start, stream->start_size, 0, error);
}

cmill_status cmill_stream_open(byte_stream *stream, const char *path, pipe_waiter waiter,
                               cmill_error *error) {
    const bool is_stdin = strcmp(path, "-") == 0;
    *stream = (byte_stream){.file.path = is_stdin ? "standard input" : path, .waiter = waiter};
    input_file *file = &stream->file;
    file->descriptor = is_stdin ? cmill_fs_open_standard_input() : cmill_fs_open(path, ACCESS_READ);
    file_facts facts;
    if (file->descriptor < 0 || !cmill_fs_describe(file->descriptor, &facts))
        return cmill_fail_errno(error, errno, "open", file->path);
    if (facts.kind == FILE_KIND_FOLDER)
        return FAIL_INPUT(error, PATH_FORMAT " is a folder; give a file", file->path);
    file->identity = facts.identity;
    /* Two kinds of regular file are read as pipes: those in /proc and /sys, which claim to be
     * empty, and a standard input that the shell has already read part of. */
    stream->is_regular =
        facts.kind == FILE_KIND_REGULAR && facts.size > 0 && cmill_fs_is_at_start(file->descriptor);
    if (!stream->is_regular)
        return read_pipe(stream, stream->start, sizeof stream->start, &stream->start_size, error);
    file->size = facts.size;
    return read_start(stream, error);
}

cmill_status cmill_stream_borrow(byte_stream *stream, const input_file *file, cmill_error *error) {
    *stream = (byte_stream){.file = *file, .is_regular = true};
    return read_start(stream, error);
}

cmill_status cmill_stream_filter(byte_stream *stream, byte_filter filter, cmill_error *error) {
    *stream = (byte_stream){.file = stream->file, .waiter = stream->waiter, .filter = filter};
    stream->file.size = 0;
    return read_pipe(stream, stream->start, sizeof stream->start, &stream->start_size, error);
}

void cmill_stream_close(byte_stream *stream) {
    if (stream->file.path) cmill_input_close(&stream->file);
}

cmill_status cmill_stream_read(byte_stream *stream, void *to, size_t size, size_t *got,
                               cmill_error *error) {
    *got = 0;
    if (stream->is_regular) {
        *got = min_u64(size, stream->file.size - stream->position);
        TRY(cmill_input_read(&stream->file, to, *got, stream->position, error));
    } else {
        /* A pipe's first bytes were consumed when it was opened, so they come from `start`. */
        if (stream->position < stream->start_size) {
            *got = min_u64(size, stream->start_size - stream->position);
            memcpy(to, stream->start + stream->position, *got);
        }
        TRY(read_pipe(stream, to, size, got, error));
    }
    stream->position += *got;
    return CMILL_OK;
}

cmill_status cmill_stream_blame(const byte_stream *stream, cmill_status status,
                                cmill_error *error) {
    return status == CMILL_ERROR_INPUT ? cmill_fail_in(error, status, stream->file.path) : status;
}

const char *cmill_stream_foreign_format(const byte_stream *stream) {
    static const struct {
        const char *magic, *what;
    } formats[] = {
        {"\x1f\x8b", "compressed with gzip; pipe it through zcat"},
        {"\x28\xb5\x2f\xfd", "compressed with zstd; pipe it through zstdcat"},
        {"\xfd\x37zXZ", "compressed with xz; pipe it through xzcat"},
        {"BZh91AY", "compressed with bzip2; pipe it through bzcat"},
        {"PK\3\4",
         "a zip archive, such as .npz or .xlsx; unzip an NPZ to get its NPY files, or save "
         "a sheet of an XLSX as CSV"},
        {"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
        {"\x89HDF", "an HDF5 file; save one array as NPY, or open it in Python with h5py"},
        {"PAR1\x15", "a Parquet file; save it as CSV, or open it in Python with pyarrow"},
        {"ARROW1", "an Arrow file; save it as CSV, or open it in Python with pyarrow"},
        {"MATLAB 5.0 MAT", "a MATLAB MAT file; open it in Python with scipy.io.loadmat"},
        {"MATLAB 7.3 MAT", "a MATLAB MAT file, which is HDF5; open it in Python with h5py"},
        {"CDF\1", "a NetCDF file; open it in Python with xarray"},
        {"CDF\2", "a NetCDF file; open it in Python with xarray"},
        {"TDSm", "a LabVIEW TDMS file; open it in Python with npTDMS"},
        {"SIMPLE  =  ", "a FITS file; open it in Python with astropy"},
        {"SQLite format 3", "an SQLite database; export a table as CSV"},
        {"fLaC", "a FLAC file; convert it to WAV"},
        {"\x80\4\x95", "a Python pickle; save the array with numpy.save"},
        {"\x80\5\x95", "a Python pickle; save the array with numpy.save"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const size_t size = strlen(formats[i].magic);
        if (stream->start_size >= size && memcmp(stream->start, formats[i].magic, size) == 0)
            return formats[i].what;
    }
    return NULL;
}
