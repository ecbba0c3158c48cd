/* Gives libsndfile a file that is already open, and takes its frames as doubles. */
#include "table/sound.h"

#include "base/error.h"

#ifdef HAVE_SNDFILE

#include "os/library.h"

#include <sndfile.h>
#include <stdlib.h>

#define SNDFILE_FUNCTIONS(X)                                                                       \
    X(sf_open_virtual)                                                                             \
    X(sf_command)                                                                                  \
    X(sf_readf_double)                                                                             \
    X(sf_strerror)                                                                                 \
    X(sf_close)

struct sound_reader {
    struct {
        SNDFILE_FUNCTIONS(FUNCTION_POINTER)
    } sndfile;
    SNDFILE *sound;
    const input_file *file;
    sf_count_t position;
    cmill_status status; /* of the reads that libsndfile has asked for */
    cmill_error error;
};

static sf_count_t give_size(void *state) {
    return (sf_count_t)((const sound_reader *)state)->file->size;
}

static sf_count_t give_position(void *state) {
    return ((const sound_reader *)state)->position;
}

static sf_count_t move_to(sf_count_t offset, int whence, void *state) {
    sound_reader *reader = state;
    sf_count_t from = whence == SEEK_CUR ? reader->position : 0;
    if (whence == SEEK_END) from = give_size(state);
    if (__builtin_add_overflow(from, offset, &from) || from < 0) return -1;
    reader->position = from;
    return from;
}

static sf_count_t give_bytes(void *to, sf_count_t size, void *state) {
    sound_reader *reader = state;
    const sf_count_t left = give_size(state) - reader->position;
    if (size > left) size = left;
    if (size <= 0 || reader->status != CMILL_OK) return 0;
    reader->status = cmill_input_read(reader->file, to, (uint64_t)size, (uint64_t)reader->position,
                                      &reader->error);
    reader->position += size;
    return reader->status == CMILL_OK ? size : 0;
}

static cmill_status fail(const sound_reader *reader, cmill_error *error) {
    if (reader->status == CMILL_OK)
        return FAIL_DAMAGED(error, "it is a WAV file that cannot be read: %s",
                            reader->sndfile.sf_strerror(reader->sound));
    if (error) *error = reader->error;
    return reader->status;
}

cmill_status cmill_sound_open(sound_reader **opened, const input_file *file, sound_facts *facts,
                              cmill_error *error) {
    static const char *const libraries[] = {SNDFILE_FILES, NULL};
    static const char *const functions[] = {SNDFILE_FUNCTIONS(FUNCTION_NAME) NULL};
    sound_reader *reader = calloc(1, sizeof *reader);
    *opened = reader;
    if (!reader) return FAIL_MEMORY(error, "a WAV file");
    void *library = cmill_library_open(libraries, error);
    if (!library || cmill_library_bind(library, &reader->sndfile, functions, error) != CMILL_OK)
        return FAIL_INPUT(error, "it is a WAV file, and libsndfile cannot be loaded; install that, "
                                 "or save the samples as NPY");
    reader->file = file;
    SF_VIRTUAL_IO io = {
        .get_filelen = give_size, .seek = move_to, .read = give_bytes, .tell = give_position};
    SF_INFO info = {0};
    reader->sound = reader->sndfile.sf_open_virtual(&io, SFM_READ, &info, reader);
    if (!reader->sound) return fail(reader, error);
    reader->sndfile.sf_command(reader->sound, SFC_SET_NORM_DOUBLE, NULL, SF_FALSE);
    *facts = (sound_facts){.frames = (uint64_t)info.frames,
                           .channels = (uint64_t)info.channels,
                           .rate = info.samplerate};
    return CMILL_OK;
}

cmill_status cmill_sound_read(sound_reader *reader, double *samples, size_t frames,
                              cmill_error *error) {
    const sf_count_t wanted = (sf_count_t)frames;
    return reader->sndfile.sf_readf_double(reader->sound, samples, wanted) == wanted
               ? CMILL_OK
               : fail(reader, error);
}

void cmill_sound_close(sound_reader *reader) {
    if (reader && reader->sound) reader->sndfile.sf_close(reader->sound);
    free(reader);
}

#else

static cmill_status fail(cmill_error *error) {
    return FAIL_INPUT(error, "it is a WAV file, and this build has no libsndfile; save the samples "
                             "as NPY");
}

cmill_status cmill_sound_open(sound_reader **opened, const input_file *file, sound_facts *facts,
                              cmill_error *error) {
    (void)file;
    *opened = NULL;
    *facts = (sound_facts){0};
    return fail(error);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the other build writes the samples. */
cmill_status cmill_sound_read(sound_reader *reader, double *samples, size_t frames,
                              cmill_error *error) {
    (void)reader;
    (void)samples;
    (void)frames;
    return fail(error);
}

void cmill_sound_close(sound_reader *reader) {
    (void)reader;
}

#endif
