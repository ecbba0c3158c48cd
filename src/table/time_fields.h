/* The parts from which both readers of times are built. Each take_ function consumes one thing from
 * the front of `rest`, or returns false. */
#ifndef CMILL_TABLE_TIME_FIELDS_H
#define CMILL_TABLE_TIME_FIELDS_H

#include "table/number_text.h"
#include "table/time_text.h"

enum { MINUTE = 60, HOUR = 3600, DAY = 86400 };

static inline void skip_bytes(text_span *rest, size_t size) {
    rest->text += size;
    rest->size -= size;
}

static inline bool take_any(text_span *rest, const char *choices) {
    for (; rest->size > 0 && *choices; choices++) {
        if (*choices != *rest->text) continue;
        skip_bytes(rest, 1);
        return true;
    }
    return false;
}

/* Takes a number of `fewest` to `most` digits, as many as there are. */
static inline bool take_number(text_span *rest, size_t fewest, size_t most, int64_t *number) {
    size_t digits = 0;
    int64_t value = 0;
    for (; digits < most && digits < rest->size && is_digit(rest->text[digits]); digits++)
        value = value * 10 + (rest->text[digits] - '0');
    if (digits < fewest) return false;
    skip_bytes(rest, digits);
    *number = value;
    return true;
}

/* Returns the year that two digits stand for, by POSIX's rule. */
static inline int64_t full_year(int64_t year) {
    return year + (year < 69 ? 2000 : 1900);
}

/* Tells whether a text begins as a year of the 20th or the 21st century does. */
static inline bool opens_with_a_century(text_span text) {
    return text.size >= 4 && (memcmp(text.text, "19", 2) == 0 || memcmp(text.text, "20", 2) == 0);
}

/* These take an English name, whole or as its first three letters. January is month 1. */
bool cmill_take_month_name(text_span *rest, int64_t *month);
bool cmill_take_weekday(text_span *rest);

/* Takes AM or PM. */
bool cmill_take_half_of_day(text_span *rest, bool *is_afternoon);

/* Takes the digits after a decimal mark, and keeps the first 15 of them. */
bool cmill_take_fraction(text_span *rest, moment *time);

/* Takes Z, UTC, GMT or an offset such as +05:30, and moves the time to UTC. It also takes a name
 * such as CET, which only changes the time's kind. */
bool cmill_take_zone(text_span *rest, moment *time);

/* Adds a date to a time. Returns false if there is no such day. */
bool cmill_time_add_date(moment *time, int64_t year, int64_t month, int64_t day);

#endif
