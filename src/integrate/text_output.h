/* Writes text to an output file through a buffer. The first failure is kept, and reported when the
 * text is flushed, so that the code which composes it needs no checks. */
#ifndef CMILL_INTEGRATE_TEXT_OUTPUT_H
#define CMILL_INTEGRATE_TEXT_OUTPUT_H

#include "base/util.h"
#include "os/output_file.h"

/* Set the first two members, and zero the rest. */
typedef struct {
    const output_file *file;
    cmill_error *error;
    cmill_status status;
    uint64_t offset;
    size_t used;
    char buffer[1 << 14];
} text_output;

/* Adds up to 1 KiB of text, as printf does. A floating-point number must go through
 * cmill_number_text, since printf would follow the locale. */
void cmill_text_output_add(text_output *output, const char *format, ...) PRINTF_LIKE(2, 3);

/* Writes out what is buffered, and returns the status of all the writes. */
cmill_status cmill_text_output_flush(text_output *output);

typedef struct {
    char text[40];
} number_text;

/* Formats a number with a decimal point and up to `digits` digits. With 17, it gives fewer if they
 * read back as the same number. */
number_text cmill_number_text(double number, int digits);

#endif
