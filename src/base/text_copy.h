/* Copies a part of a text, as strndup does where there is one. */
#ifndef CMILL_BASE_TEXT_COPY_H
#define CMILL_BASE_TEXT_COPY_H

#include <stdlib.h>
#include <string.h>

/* Returns `size` bytes with a terminator after them, for the caller to free, or NULL if memory ran
 * out. */
static inline char *copy_of_text(const char *text, size_t size) {
    char *copy = malloc(size + 1);
    if (!copy) return NULL;
    memcpy(copy, text, size);
    copy[size] = '\0';
    return copy;
}

#endif
