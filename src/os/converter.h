/* Converting text from a named encoding to UTF-8, with the system's converter. */
#ifndef CMILL_OS_CONVERTER_H
#define CMILL_OS_CONVERTER_H

#include "checkmill/core.h"

typedef struct {
    bool is_open;
    void *handle;
} text_converter;

/* The input that is left to convert, and the room that is left for the output. A conversion moves
 * `from` and `to` forward. */
typedef struct {
    const char *from, *from_end;
    char *to, *to_end;
} conversion;

typedef enum {
    CONVERTED_ALL,
    CONVERSION_INVALID,    /* the bytes at `from` are not a character of the encoding */
    CONVERSION_INCOMPLETE, /* the input ends inside the character that begins at `from` */
    CONVERSION_FULL,       /* the output has no room for the next character */
} conversion_outcome;

/* Opens a converter from `encoding`, which is any name that iconv knows. */
cmill_status cmill_converter_open(text_converter *converter, const char *encoding,
                                  cmill_error *error);

/* Closes a converter. It does nothing to one that is zeroed or that failed to open. */
void cmill_converter_close(text_converter *converter);

/* Converts as much of the input as it can, and returns why it stopped. */
conversion_outcome cmill_converter_run(text_converter *converter, conversion *work);

/* Writes out any character that the converter still holds at the end of the text. Some encodings
 * hold a letter back in case an accent follows it. */
conversion_outcome cmill_converter_finish(text_converter *converter, conversion *work);

#endif
