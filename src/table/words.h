/* Words that stand in tables where numbers might. */
#ifndef CMILL_TABLE_WORDS_H
#define CMILL_TABLE_WORDS_H

#include "format/text_stream.h"

/* Such as n/a, #DIV/0! or 1.2.3: a value that went wrong, and no column's name. */
bool cmill_word_is_failed_value(text_span cell);

/* Such as mV, m/s or anything in brackets; or an underline. */
bool cmill_word_is_unit(text_span cell);

/* Such as Total or Mean. */
bool cmill_word_is_summary(text_span cell);

#endif
