/* Reads the common spellings of dates, times and durations, which need no format. */
#include "base/util.h"
#include "table/time_fields.h"

/* A date as it is written. If the order is open, `parts` has its three numbers as they stand. If
 * not, they are the year, the month and the day. */
typedef struct {
    int64_t parts[3];
    unsigned orders; /* those that the spelling allows, or 0 if the order is not open */
    bool has_short_year;
} written_date;

ALWAYS_INLINE bool take_month(text_span *rest, int64_t *month, bool *is_named) {
    *is_named = !take_number(rest, 1, 2, month);
    return !*is_named || cmill_take_month_name(rest, month);
}

/* Takes the first mark between the numbers of a date, which is one of `marks`, and gives it in
 * `taken`. A point may have a space after it, as in Czech and in Korean. */
static inline bool take_first_mark(text_span *rest, const char *marks, text_span *taken) {
    taken->text = rest->text;
    if (!take_any(rest, marks)) return false;
    taken->size = *taken->text == '.' && take_any(rest, " ") ? 2 : 1;
    return true;
}

static inline bool take_same_mark(text_span *rest, text_span first) {
    return take_any(rest, (const char[]){*first.text, '\0'}) &&
           (first.size == 1 || take_any(rest, " "));
}

/* Takes a date such as 2024-01-31, 2024/1/31, "2024. 1. 31.", 2024-Jan-31 or 20240131, or a month
 * such as 2024-01. */
static bool take_year_first(text_span *rest, written_date *date) {
    int64_t *parts = date->parts;
    if (!take_number(rest, 4, 4, &parts[0]) || rest->size == 0) return false;
    text_span mark;
    if (!take_first_mark(rest, "-/.", &mark))
        return take_number(rest, 2, 2, &parts[1]) && take_number(rest, 2, 2, &parts[2]);
    parts[2] = 1;
    if (rest->size == 2 && *mark.text != '.') return take_number(rest, 2, 2, &parts[1]);
    bool is_named;
    if (!take_month(rest, &parts[1], &is_named) || !take_same_mark(rest, mark) ||
        !take_number(rest, 1, 2, &parts[2]))
        return false;
    if (*mark.text == '.') take_any(rest, ".");
    return true;
}

/* After a day and the name of a month, four digits may also be a time such as 0900, in a log that
 * gives no year. So they are taken for the year only if that is a likely one. */
static bool is_likely_year(int64_t year) {
    return year >= 1800 && year <= 2100;
}

/* Takes a date such as 31/01/2024, 1/31/24, 31.1.2024, 31-Jan-24 or 31 January 2024. */
static bool take_year_last(text_span *rest, written_date *date) {
    int64_t *parts = date->parts;
    if (!take_number(rest, 1, 2, &parts[0]) || rest->size == 0) return false;
    text_span mark;
    bool is_named;
    if (!take_first_mark(rest, "-/. ", &mark) || !take_month(rest, &parts[1], &is_named) ||
        !take_same_mark(rest, mark) || (*mark.text == ' ' && !is_named))
        return false;
    date->has_short_year = !take_number(rest, 4, 4, &parts[2]);
    date->orders =
        DAY_FIRST | (is_named ? 0U : MONTH_FIRST) | (date->has_short_year ? YEAR_FIRST : 0U);
    if (date->has_short_year) return take_number(rest, 2, 2, &parts[2]);
    return *mark.text != ' ' || is_likely_year(parts[2]);
}

static void take_spaces(text_span *rest) {
    while (take_any(rest, " ")) continue;
}

/* Takes a time of day. Without a date it may be a duration of up to 99 hours, and it must have its
 * seconds, since 10:30 could be minutes and seconds. */
static bool take_clock(text_span *rest, bool has_date, moment *time) {
    int64_t hour, minute, second = 0;
    if (!take_number(rest, 1, 2, &hour) || (has_date && hour > 24)) return false;
    const bool extended = take_any(rest, ":");
    if ((!extended && !has_date) || !take_number(rest, 2, 2, &minute)) return false;
    const bool has_seconds =
        extended ? take_any(rest, ":") : rest->size > 0 && is_digit(*rest->text);
    if (has_seconds) {
        if (!take_number(rest, 2, 2, &second)) return false;
        if (take_any(rest, ".,") && !cmill_take_fraction(rest, time)) return false;
    }
    take_spaces(rest);
    bool is_afternoon;
    if (rest->size > 1 && cmill_take_half_of_day(rest, &is_afternoon)) {
        if (hour < 1 || hour > 12) return false;
        hour = hour % 12 + (is_afternoon ? 12 : 0);
        take_spaces(rest);
    } else if (!has_seconds && !has_date) {
        return false;
    }
    time->seconds += hour * HOUR + minute * MINUTE + second;
    if (rest->size > 0 && !is_digit(*rest->text) && !cmill_take_zone(rest, time)) return false;
    return minute < 60 && second <= 60;
}

/* Takes a date such as "Jan 31, 2024". As C's ctime writes it, the time comes before the year. */
static bool take_month_first(text_span *rest, written_date *date, moment *time) {
    if (!cmill_take_month_name(rest, &date->parts[1]) || !take_any(rest, " -/")) return false;
    take_spaces(rest);
    if (!take_number(rest, 1, 2, &date->parts[2]) || !take_any(rest, ", -/")) return false;
    take_spaces(rest);
    if (take_number(rest, 4, 4, &date->parts[0])) return is_likely_year(date->parts[0]);
    if (!take_clock(rest, true, time)) return false;
    take_spaces(rest);
    return take_number(rest, 4, 4, &date->parts[0]) && rest->size == 0;
}

/* Reads a date and any time of day after it. The time goes to `time`. */
static bool read_date(text_span text, written_date *date, moment *time) {
    text_span rest = text;
    if (text.size > 0 && !is_digit(*text.text) && cmill_take_weekday(&rest)) {
        take_any(&rest, ",");
        take_spaces(&rest);
        text = rest;
    }
    if (!take_year_first(&rest, date)) {
        rest = text;
        if (text.size == 0 || (is_digit(*text.text) ? !take_year_last(&rest, date)
                                                    : !take_month_first(&rest, date, time)))
            return false;
    }
    if (rest.size == 0) return true;
    /* A comma needs a space after it, or it would be a decimal mark. */
    if (take_any(&rest, ",") ? !take_any(&rest, " ") : !take_any(&rest, "Tt _")) return false;
    take_spaces(&rest);
    return take_clock(&rest, true, time) && rest.size == 0;
}

/* Reads a time of day, or a duration as pandas and Python write it: "2 days 03:00:00", "1 day,
 * 3:00:00" or "-1 days +23:00:00". */
static bool read_duration(text_span text, moment *time) {
    text_span rest = text;
    const bool is_negative = take_any(&rest, "-");
    int64_t days;
    if (take_number(&rest, 1, 9, &days) && rest.size >= 4 && memcmp(rest.text, " day", 4) == 0) {
        skip_bytes(&rest, 4);
        take_any(&rest, "s");
        time->seconds = (is_negative ? -days : days) * DAY;
        if (rest.size == 0) return true;
        take_any(&rest, ",");
        take_spaces(&rest);
        take_any(&rest, "+");
        text = rest;
    }
    return take_clock(&text, false, time) && text.size == 0;
}

static bool add_date_in_order(moment *time, const written_date *date, unsigned order) {
    const int64_t *parts = date->parts;
    if (order == YEAR_FIRST)
        return cmill_time_add_date(time, full_year(parts[0]), parts[1], parts[2]);
    const int64_t year = date->has_short_year ? full_year(parts[2]) : parts[2];
    if (order == DAY_FIRST) return cmill_time_add_date(time, year, parts[1], parts[0]);
    return cmill_time_add_date(time, year, parts[0], parts[1]);
}

time_reading cmill_time_read_in(text_span text, unsigned orders, moment *time) {
    written_date date = {0};
    *time = (moment){0};
    if (!read_date(text, &date, time)) {
        *time = (moment){0};
        return (time_reading){.orders = read_duration(text, time) ? orders : 0};
    }
    if (!date.orders) {
        const bool exists = cmill_time_add_date(time, date.parts[0], date.parts[1], date.parts[2]);
        return (time_reading){.orders = exists ? orders : 0};
    }
    const moment clock = *time;
    time_reading reading = {.has_order = true};
    for (unsigned order = DAY_FIRST; order <= YEAR_FIRST; order *= 2) {
        moment each = clock;
        if (!(order & orders & date.orders) || !add_date_in_order(&each, &date, order)) continue;
        if (reading.orders && each.seconds != time->seconds) reading.is_ambiguous = true;
        reading.orders |= order;
        *time = each;
    }
    return reading;
}
