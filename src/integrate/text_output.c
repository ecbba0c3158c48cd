/* Buffers text for an output file, and formats numbers for it whatever the locale. */
#include "integrate/text_output.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void cmill_text_output_add(text_output *output, const char *format, ...) {
    if (sizeof output->buffer - output->used <= KIB) cmill_text_output_flush(output);
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(output->buffer + output->used, KIB + 1, format, arguments);
    va_end(arguments);
    if (size > 0) output->used += min_u64((size_t)size, KIB);
}

cmill_status cmill_text_output_flush(text_output *output) {
    if (output->status == CMILL_OK)
        output->status = cmill_output_write(output->file, output->buffer, output->used,
                                            output->offset, output->error);
    output->offset += output->used;
    output->used = 0;
    return output->status;
}

number_text cmill_number_text(double number, int digits) {
    if (isnan(number)) return (number_text){"nan"};
    number_text result;
    for (int tried = digits == 17 ? 15 : digits;; tried++) {
        snprintf(result.text, sizeof result.text, "%.*g", tried, number);
        if (tried == digits || strtod(result.text, NULL) == number) break;
    }
    /* The locale's decimal mark, which may have several bytes, becomes a point. */
    char *mark = result.text + strspn(result.text, "+-0123456789einf");
    if (!*mark) return result;
    const char *fraction = mark + strcspn(mark, "0123456789");
    *mark = '.';
    memmove(mark + 1, fraction, strlen(fraction) + 1);
    return result;
}
