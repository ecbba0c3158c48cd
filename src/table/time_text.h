/* Reading ISO 8601 dates and times. */
#ifndef CMILL_TABLE_TIME_TEXT_H
#define CMILL_TABLE_TIME_TEXT_H

#include "format/text_stream.h"

/* These flags make up a moment's kind. Only moments of the same kind can be subtracted. */
enum { TIME_HAS_DATE = 1, TIME_HAS_ZONE = 2 };

typedef struct {
    int64_t seconds; /* from an arbitrary origin; every day has 86,400 of them */
    double fraction; /* of a second */
    unsigned kind;
} moment;

/* Reads a date, a time of day with seconds, or both, with any fraction and offset from UTC.
 * Returns false if the text is anything else. */
bool cmill_time_read(text_span text, moment *time);

#endif
