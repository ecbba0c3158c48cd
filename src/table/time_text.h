/* Reading dates, times of day and durations, in their common spellings or by a given format. The
 * locale and the system's time zone play no part, and the names of months are English. */
#ifndef CMILL_TABLE_TIME_TEXT_H
#define CMILL_TABLE_TIME_TEXT_H

#include "format/text_stream.h"

/* These flags make up a moment's kind. Its higher bits tell apart zones that are given by a name
 * such as CET, whose offsets are not known. Only moments of the same kind can be subtracted. */
enum { TIME_HAS_DATE = 1, TIME_HAS_ZONE = 2 };

typedef struct {
    int64_t seconds; /* from an arbitrary origin; every day has 86,400 of them */
    double fraction; /* of a second */
    unsigned kind;
} moment;

/* These are the orders in which a date such as 01/02/03 could be meant. */
enum { DAY_FIRST = 1, MONTH_FIRST = 2, YEAR_FIRST = 4, ANY_ORDER = 7 };

typedef struct {
    unsigned orders;   /* those of the orders tried in which the text is a time; 0 if it is none */
    bool has_order;    /* whether the text leaves the order open, as 2024-01-31 does not */
    bool is_ambiguous; /* whether those orders give different times */
} time_reading;

/* Reads a date, a time of day with seconds, both, or a duration such as "1 days 02:00:00". A time
 * may have a fraction, AM or PM, and a zone. It tries each of `orders`. */
time_reading cmill_time_read_in(text_span text, unsigned orders, moment *time);

/* Tells whether the text is a time in any order, and gives one reading of it. */
static inline bool time_read(text_span text, moment *time) {
    return cmill_time_read_in(text, ANY_ORDER, time).orders != 0;
}

/* The letters that may follow % in a format. They mean what they do to strptime, and %f is the
 * digits of a fraction of a second. */
#define TIME_DIRECTIVES "YymdejHkIlMSfpbBhaAzZsTFDRnt%"

/* Fails unless cmill_time_read_as would understand `format`, which may be NULL. */
cmill_status cmill_time_check_format(const char *format, cmill_error *error);

/* Reads all of the text by a format that has been checked. Returns false if it does not match. */
bool cmill_time_read_as(text_span text, const char *format, moment *time);

typedef struct {
    char text[320];
} format_list;

/* Lists the formats that fit a text, with its date in one of `orders`. The list is to follow the
 * option's name in a message, as in " '%d/%m/%Y' or '%m/%d/%Y'". It is empty if none is found. */
format_list cmill_time_suggest(text_span text, unsigned orders);

#endif
