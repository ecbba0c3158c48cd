#include "table/time_text.h"

#include "table/number_text.h"

#include <string.h>

enum { MINUTE = 60, HOUR = 3600, DAY = 86400 };

/* Each take_ function consumes one thing from the front of `rest`, or returns false. */

static bool take_any(text_span *rest, const char *choices) {
    if (rest->size == 0 || !*rest->text || !strchr(choices, *rest->text)) return false;
    rest->text++, rest->size--;
    return true;
}

static bool take_field(text_span *rest, size_t digits, int most, int64_t *field) {
    if (rest->size < digits) return false;
    int64_t value = 0;
    for (size_t i = 0; i < digits; i++) {
        if (!is_digit(rest->text[i])) return false;
        value = value * 10 + (rest->text[i] - '0');
    }
    if (value > most) return false;
    rest->text += digits, rest->size -= digits;
    *field = value;
    return true;
}

static bool take_date(text_span *rest, moment *time) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int64_t year, month, day = 1;
    if (!take_field(rest, 4, 9999, &year)) return false;
    const bool extended = take_any(rest, "-/");
    if (!take_field(rest, 2, 12, &month) || month == 0) return false;
    if ((rest->size > 0 || !extended) &&
        (take_any(rest, "-/") != extended || !take_field(rest, 2, 31, &day)))
        return false;
    const bool leaps = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day == 0 || day > before[month] - before[month - 1] + (leaps && month == 2)) return false;
    const int64_t past = year + 399; /* whole years, from the start of an earlier cycle */
    time->seconds = DAY * (365 * past + past / 4 - past / 100 + past / 400 + before[month - 1] +
                           (leaps && month > 2) + day);
    time->kind = TIME_HAS_DATE;
    return true;
}

static bool take_fraction(text_span *rest, moment *time) {
    int64_t digit, digits = 0;
    double scale = 1;
    while (take_field(rest, 1, 9, &digit))
        if (scale < 1e15) digits = digits * 10 + digit, scale *= 10;
    time->fraction = (double)digits / scale;
    return scale > 1;
}

/* Without a date it needs its seconds, since 10:30 could be minutes and seconds. */
static bool take_clock(text_span *rest, moment *time) {
    int64_t hour, minute, second = 0;
    const int max_hours = time->kind ? 24 : 99;
    if (!take_field(rest, 2, max_hours, &hour) && !take_field(rest, 1, 9, &hour)) return false;
    const bool extended = take_any(rest, ":");
    if ((!extended && !time->kind) || !take_field(rest, 2, 59, &minute)) return false;
    if (extended ? take_any(rest, ":") : rest->size > 0 && is_digit(*rest->text)) {
        if (!take_field(rest, 2, 60, &second)) return false;
        if (take_any(rest, ".,") && !take_fraction(rest, time)) return false;
    } else if (!time->kind) {
        return false;
    }
    time->seconds += hour * HOUR + minute * MINUTE + second;
    return true;
}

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
    return take_clock(&rest, time) && (rest.size == 0 || take_zone(&rest, time)) && rest.size == 0;
}
