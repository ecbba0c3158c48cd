/* Writes a number of bytes for people to read. */
#ifndef CMILL_BASE_SIZE_TEXT_H
#define CMILL_BASE_SIZE_TEXT_H

#include <stdint.h>

typedef struct {
    char text[24];
} size_text;

/* Returns the size to three significant digits, in binary units, such as "6.77 GiB". */
size_text cmill_size_text(uint64_t bytes);

#endif
