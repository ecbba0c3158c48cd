/* ISO 8601 dates and times. */
#ifndef CMILL_TABLE_TIME_TEXT_H
#define CMILL_TABLE_TIME_TEXT_H

#include "format/text_stream.h"

/* Only times of one kind can be subtracted. */
enum { TIME_HAS_DATE = 1, TIME_HAS_ZONE = 2 };

typedef struct {
    int64_t seconds; /* from an arbitrary origin, in days of 86,400 */
    double fraction;
    unsigned kind;
} moment;

/* Reads a date, a time of day with seconds, or both, with any fraction and offset from UTC. */
bool cmill_time_read(text_span text, moment *time);

#endif
