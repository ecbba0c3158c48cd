/* The names of a table's columns, which may be in UTF-8 or Windows-1252. */
#ifndef CMILL_TABLE_COLUMN_NAME_H
#define CMILL_TABLE_COLUMN_NAME_H

#include "format/text_stream.h"

#include <locale.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

/* For letter case beyond ASCII, whatever the process's locale. (locale_t)0 if the system lacks it.
 */
locale_t cmill_unicode_locale(void);

/* An accent may be part of its Latin letter or follow it, and any space is like another. */
bool cmill_names_equal(text_span a, text_span b);
bool cmill_names_equal_in_any_case(text_span a, text_span b, locale_t unicode);

typedef struct {
    char text[72];
} shown_text;

/* In UTF-8 and cut short, for a message. */
shown_text cmill_text_shown(text_span text);

/* The column number that `choice` spells, such as 2 for "2" or "#2"; or 0. */
uint64_t cmill_column_number(const char *choice);

#endif
