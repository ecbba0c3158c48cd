/* Reading a WAV file through libsndfile. The library is loaded when it is first needed. */
#ifndef CMILL_TABLE_SOUND_H
#define CMILL_TABLE_SOUND_H

#include "os/byte_stream.h"

#include <string.h>

typedef struct sound_reader sound_reader;

typedef struct {
    uint64_t frames, channels; /* a frame has one sample of each channel */
    double rate;               /* frames a second */
} sound_facts;

static inline bool is_wav(const byte_stream *bytes) {
    const uint8_t *start = bytes->start;
    return bytes->start_size >= 12 && memcmp(start + 8, "WAVE", 4) == 0 &&
           (memcmp(start, "RIFF", 4) == 0 || memcmp(start, "RIFX", 4) == 0 ||
            memcmp(start, "RF64", 4) == 0);
}

/* Opens a WAV file, which must outlive the reader. Close the reader even if this fails. */
cmill_status cmill_sound_open(sound_reader **opened, const input_file *file, sound_facts *facts,
                              cmill_error *error);

/* Reads the next `frames` frames. Integers keep their stored values, and are not scaled to 1. */
cmill_status cmill_sound_read(sound_reader *reader, double *samples, size_t frames,
                              cmill_error *error);

/* Closes a reader, which may be NULL. */
void cmill_sound_close(sound_reader *reader);

#endif
