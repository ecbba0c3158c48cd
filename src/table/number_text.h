/* Decimal numbers, rounded as strtod rounds them, whatever the locale. */
#ifndef CMILL_TABLE_NUMBER_TEXT_H
#define CMILL_TABLE_NUMBER_TEXT_H

#include "base/u256.h"
#include "format/text_stream.h"

/* With up to 19 digits, these keep a result well within the normal doubles. */
enum { MIN_POWER = -300, GREATEST_POWER = 280 };

/* 10^n is a little more than fraction x 2^exponent, and the fraction's top bit is set. */
typedef struct {
    u128 fractions[GREATEST_POWER - MIN_POWER + 1];
    int16_t exponents[GREATEST_POWER - MIN_POWER + 1];
} powers_of_ten;

void cmill_powers_of_ten_fill(powers_of_ten *powers);

typedef enum {
    NOT_A_NUMBER,
    A_NUMBER,
    A_NUMBER_IF_GROUPED /* 1,234 where the decimal mark is a point, or 1.234 where it is a comma */
} number_form;

/* `mark` is '.' or ','; or 0, to take only what has neither. Besides C's forms this reads Fortran's
 * exponents (1D3, 1.0-300), the typographic minus, and thousands set off by the other mark, an
 * apostrophe, a no-break space or, with decimal commas, a plain one. The text lies in a
 * text_window. */
number_form cmill_number_read(const powers_of_ten *powers, text_span text, char mark,
                              double *value);

static inline bool is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

#endif
