/* Comparing the names of a table's columns, and quoting its text in messages. All text is UTF-8. */
#ifndef CMILL_TABLE_COLUMN_NAME_H
#define CMILL_TABLE_COLUMN_NAME_H

#include "format/text_stream.h"

/* How far letter case may differ between two names that match, from the strictest to the loosest.
 */
typedef enum {
    SAME_CASE,
    /* Each letter may be in either case. Unlike case folding, this matches Turkish's dotless i with
     * I, and does not match a sharp s with ss. */
    EITHER_CASE,
    FOLDED_CASE, /* Unicode's full case folding */
    CASE_RULE_COUNT
} case_rule;

/* Tells whether two names match. Under every rule an accent may be part of its letter or follow it,
 * a tab, a line feed or a no-break space matches a space, and a doubled quote matches a single one.
 *
 * A build without utf8proc compares whatever is not ASCII byte for byte. */
bool cmill_names_match(text_span a, text_span b, case_rule rule);

/* Returns words to add to the message that no column is called `name`, if the reason could be that
 * this build has no utf8proc. Otherwise it returns "". */
const char *cmill_name_caveat(const char *name);

typedef struct {
    char text[72];
} shown_text;

/* Returns a cell's text as a message quotes it: cut short, with a doubled quote made single. */
shown_text cmill_text_shown(text_span text);

/* Returns the column number that `choice` spells, such as 2 for "2" or "#2", or 0 if it is none. */
uint64_t cmill_column_number(const char *choice);

#endif
