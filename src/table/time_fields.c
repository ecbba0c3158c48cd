/* Reads the names, fractions and zones in times, and counts the days of a date. */
#include "table/time_fields.h"

#include "base/ascii.h"
#include "base/util.h"

/* Takes a word in any letter case. */
static bool take_word(text_span *rest, const char *word) {
    const size_t size = strlen(word);
    if (rest->size < size || !ascii_starts_with_ignoring_case(rest->text, word)) return false;
    skip_bytes(rest, size);
    return true;
}

static bool take_name(text_span *rest, const char *const *names, size_t count, int64_t *number) {
    if (rest->size < 3 || is_digit(*rest->text)) return false;
    for (size_t i = 0; i < count; i++) {
        const char short_name[] = {names[i][0], names[i][1], names[i][2], '\0'};
        if (!take_word(rest, short_name)) continue;
        take_word(rest, names[i] + 3);
        *number = (int64_t)i + 1;
        return true;
    }
    return false;
}

bool cmill_take_month_name(text_span *rest, int64_t *month) {
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    return take_name(rest, names, COUNT_OF(names), month);
}

bool cmill_take_weekday(text_span *rest) {
    static const char *const names[] = {"monday", "tuesday",  "wednesday", "thursday",
                                        "friday", "saturday", "sunday"};
    int64_t unused;
    return take_name(rest, names, COUNT_OF(names), &unused);
}

bool cmill_take_half_of_day(text_span *rest, bool *is_afternoon) {
    *is_afternoon = take_word(rest, "pm") || take_word(rest, "p.m.");
    return *is_afternoon || take_word(rest, "am") || take_word(rest, "a.m.");
}

bool cmill_take_fraction(text_span *rest, moment *time) {
    int64_t digit, digits = 0;
    double scale = 1;
    while (take_number(rest, 1, 1, &digit)) {
        if (scale >= 1e15) continue;
        digits = digits * 10 + digit;
        scale *= 10;
    }
    time->fraction = (double)digits / scale;
    return scale > 1;
}

static bool take_offset(text_span *rest, moment *time) {
    const bool east = take_any(rest, "+");
    int64_t hours, minutes = 0;
    if ((!east && !take_any(rest, "-")) || !take_number(rest, 2, 2, &hours)) return false;
    if (!take_number(rest, 2, 2, &minutes) && take_any(rest, ":") &&
        !take_number(rest, 2, 2, &minutes))
        return false;
    time->seconds += (east ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
    return hours < 24 && minutes < 60;
}

bool cmill_take_zone(text_span *rest, moment *time) {
    if (rest->size == 0) return false;
    if (take_any(rest, "Zz") || take_word(rest, "UTC") || take_word(rest, "GMT") ||
        *rest->text == '+' || *rest->text == '-') {
        time->kind |= TIME_HAS_ZONE;
        return rest->size == 0 || (*rest->text != '+' && *rest->text != '-') ||
               take_offset(rest, time);
    }
    /* A zone's name is three or four capitals, of which the last is a T. */
    size_t size = 0;
    unsigned code = 0;
    for (; size < min_u64(rest->size, 5) && rest->text[size] >= 'A' && rest->text[size] <= 'Z';
         size++)
        code = code << 5 | (unsigned)(rest->text[size] - 'A' + 1);
    if (size < 3 || size > 4 || rest->text[size - 1] != 'T') return false;
    skip_bytes(rest, size);
    time->kind |= code << 2;
    return true;
}

bool cmill_time_add_date(moment *time, int64_t year, int64_t month, int64_t day) {
    /* These are the days before each month, in a year that is not a leap year. */
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    if (month < 1 || month > 12) return false;
    const bool is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    const int leap_day = is_leap_year ? 1 : 0;
    if (day < 1 || day > before[month] - before[month - 1] + (month == 2 ? leap_day : 0))
        return false;
    /* Whole years are counted from one 400-year cycle earlier, so that year 0 is not negative. */
    const int64_t past = year + 399;
    time->seconds += DAY * (365 * past + past / 4 - past / 100 + past / 400 + before[month - 1] +
                            (month > 2 ? leap_day : 0) + day);
    time->kind |= TIME_HAS_DATE;
    return true;
}
