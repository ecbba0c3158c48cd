/* Reading decimal numbers, which are rounded as strtod rounds them, whatever the locale. */
#ifndef CMILL_TABLE_NUMBER_TEXT_H
#define CMILL_TABLE_NUMBER_TEXT_H

#include "base/ascii.h"
#include "base/u256.h"
#include "format/text_stream.h"

/* These are the powers of ten that the table holds. Any number of up to 19 digits, times one of
 * them, is well within the range of normal doubles. */
enum { MIN_POWER = -300, MAX_POWER = 280 };

/* A table of powers of ten, each rounded down to fraction x 2^exponent. The top bit of each
 * fraction is set. */
typedef struct {
    u128 fractions[MAX_POWER - MIN_POWER + 1];
    int16_t exponents[MAX_POWER - MIN_POWER + 1];
} powers_of_ten;

void cmill_powers_of_ten_fill(powers_of_ten *powers);

typedef enum {
    NOT_A_NUMBER,
    A_NUMBER,
    /* The text is a number only if thousands are known to be set off. Examples are 1,234 where the
     * decimal mark is a point, and 1.234 where it is a comma. */
    A_NUMBER_IF_GROUPED
} number_form;

/* Reads all of `text` as one number. `mark` is the decimal mark, '.' or ',', or is 0 to accept only
 * numbers that have neither.
 *
 * Besides C's forms this reads Fortran's exponents (1D3, 1.0-300) and the typographic minus.
 * Thousands may be set off by the other mark, an apostrophe or a no-break space, and by a plain
 * space if the mark is a comma. It may look past the end of the text, which must lie in a
 * text_window. */
number_form cmill_number_read(const powers_of_ten *powers, text_span text, char mark,
                              double *value);

/* Tells what cmill_number_read would return, without working out the value. */
static inline number_form number_form_of(text_span text, char mark) {
    return cmill_number_read(NULL, text, mark, &(double){0});
}

#endif
