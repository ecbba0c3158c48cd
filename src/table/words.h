/* Recognising the words that stand in tables where numbers might. */
#ifndef CMILL_TABLE_WORDS_H
#define CMILL_TABLE_WORDS_H

#include "format/text_stream.h"

/* Tells whether a cell that is not a number is a value that went wrong, such as n/a, #DIV/0! or
 * 1.2.3, and so is not the name of a column. */
bool cmill_word_is_failed_value(text_span cell);

/* Tells whether a cell says that there is no sample: it is empty, a word such as n/a, a dash or a
 * spreadsheet's error. A sample that exists but cannot be read, such as >100, is not missing. */
bool cmill_word_is_missing(text_span cell);

/* Tells whether a cell is a unit, such as mV, m/s or anything in brackets, or is an underline. */
bool cmill_word_is_unit(text_span cell);

/* Tells whether a cell labels a row that sums up the others, as Total and Mean do. */
bool cmill_word_is_summary(text_span cell);

#endif
