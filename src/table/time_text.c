/* A parser of ISO 8601 dates and times, which turns them into seconds. */
#include "table/time_text.h"

#include "table/number_text.h"

#include <string.h>

enum { MINUTE = 60, HOUR = 3600, DAY = 86400 };

/* Each take_ function consumes one thing from the front of `rest`, or returns false. */

static bool take_any(text_span *rest, const char *choices) {
    if (rest->size == 0 || !*rest->text || !strchr(choices, *rest->text)) return false;
    rest->text++;
    rest->size--;
    return true;
}

/* Takes a number of exactly `digits` digits that is no greater than `max_value`. */
static bool take_field(text_span *rest, size_t digits, int max_value, int64_t *field) {
    if (rest->size < digits) return false;
    int64_t value = 0;
    for (size_t i = 0; i < digits; i++) {
        if (!is_digit(rest->text[i])) return false;
        value = value * 10 + (rest->text[i] - '0');
    }
    if (value > max_value) return false;
    rest->text += digits;
    rest->size -= digits;
    *field = value;
    return true;
}

/* Takes a date such as 2024-01-31, 2024/01/31 or 20240131, or a month such as 2024-01. */
static bool take_date(text_span *rest, moment *time) {
    /* These are the days before each month, in a year that is not a leap year. */
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int64_t year, month, day = 1;
    if (!take_field(rest, 4, 9999, &year)) return false;
    const bool extended = take_any(rest, "-/");
    if (!take_field(rest, 2, 12, &month) || month == 0) return false;
    const bool is_only_a_month = extended && rest->size == 0;
    if (!is_only_a_month) {
        if (take_any(rest, "-/") != extended) return false;
        if (!take_field(rest, 2, 31, &day)) return false;
    }
    const bool is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    const int leap_day = is_leap_year ? 1 : 0;
    if (day == 0 || day > before[month] - before[month - 1] + (month == 2 ? leap_day : 0))
        return false;
    /* Whole years are counted from one 400-year cycle earlier, so that year 0 is not negative. */
    const int64_t past = year + 399;
    time->seconds = DAY * (365 * past + past / 4 - past / 100 + past / 400 + before[month - 1] +
                           (month > 2 ? leap_day : 0) + day);
    time->kind = TIME_HAS_DATE;
    return true;
}

/* Takes the digits after a decimal mark, and keeps the first 15 of them. */
static bool take_fraction(text_span *rest, moment *time) {
    int64_t digit, digits = 0;
    double scale = 1;
    while (take_field(rest, 1, 9, &digit)) {
        if (scale >= 1e15) continue;
        digits = digits * 10 + digit;
        scale *= 10;
    }
    time->fraction = (double)digits / scale;
    return scale > 1;
}

/* Takes a time of day. Without a date it may be a duration of up to 99 hours, and it must have its
 * seconds, since 10:30 could be minutes and seconds. */
static bool take_clock(text_span *rest, moment *time) {
    int64_t hour, minute, second = 0;
    const int max_hours = time->kind ? 24 : 99;
    if (!take_field(rest, 2, max_hours, &hour) && !take_field(rest, 1, 9, &hour)) return false;
    const bool extended = take_any(rest, ":");
    if ((!extended && !time->kind) || !take_field(rest, 2, 59, &minute)) return false;
    bool has_seconds = rest->size > 0 && is_digit(*rest->text);
    if (extended) has_seconds = take_any(rest, ":");
    if (has_seconds) {
        if (!take_field(rest, 2, 60, &second)) return false;
        if (take_any(rest, ".,") && !take_fraction(rest, time)) return false;
    } else if (!time->kind) {
        return false;
    }
    time->seconds += hour * HOUR + minute * MINUTE + second;
    return true;
}

/* Takes Z, UTC or an offset such as +05:30, and moves the time to UTC. */
static bool take_zone(text_span *rest, moment *time) {
    time->kind |= TIME_HAS_ZONE;
    take_any(rest, " ");
    if (take_any(rest, "Zz")) return true;
    if (take_any(rest, "U")) return take_any(rest, "T") && take_any(rest, "C");
    const bool east = take_any(rest, "+");
    int64_t hours, minutes = 0;
    if ((!east && !take_any(rest, "-")) || !take_field(rest, 2, 23, &hours)) return false;
    if ((take_any(rest, ":") || rest->size > 0) && !take_field(rest, 2, 59, &minutes)) return false;
    time->seconds += (east ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
    return true;
}

bool cmill_time_read(text_span text, moment *time) {
    *time = (moment){0};
    text_span rest = text;
    if (!take_date(&rest, time))
        rest = text;
    else if (!take_any(&rest, "Tt "))
        return rest.size == 0;
    if (!take_clock(&rest, time)) return false;
    if (rest.size > 0 && !take_zone(&rest, time)) return false;
    return rest.size == 0;
}
