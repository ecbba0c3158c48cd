/* Reads a time by a format with strptime's directives. That function itself will not do: it has no
 * directive for a fraction of a second, takes 31 February, and depends on the locale and the zone.
 */
#include "base/error.h"
#include "table/time_fields.h"

typedef struct {
    int64_t year, month, day, day_of_year, hour, minute, second;
    bool has_date, has_half_day_clock, is_afternoon;
    moment time;      /* has the fraction and the zone */
    bool is_negative; /* Only the seconds of %s can be. */
} time_parts;

/* Returns the format that a directive such as %T abbreviates, or NULL. */
static const char *long_form(char directive) {
    switch (directive) {
    case 'T': return "%H:%M:%S";
    case 'F': return "%Y-%m-%d";
    case 'D': return "%m/%d/%y";
    case 'R': return "%H:%M";
    default: return NULL;
    }
}

static bool take_date_field(text_span *rest, char directive, time_parts *parts) {
    parts->has_date = true;
    switch (directive) {
    case 'Y': return take_number(rest, 4, 4, &parts->year);
    case 'y':
        if (!take_number(rest, 2, 2, &parts->year)) return false;
        parts->year = full_year(parts->year);
        return true;
    case 'm': return take_number(rest, 1, 2, &parts->month);
    case 'd':
    case 'e': return take_number(rest, 1, 2, &parts->day);
    case 'j': return take_number(rest, 1, 3, &parts->day_of_year) && parts->day_of_year > 0;
    default: return cmill_take_month_name(rest, &parts->month);
    }
}

/* Takes the field of one directive. `next` is the character that follows it in the format. */
static bool take_field(text_span *rest, char directive, char next, time_parts *parts) {
    while (take_any(rest, " \t")) continue;
    switch (directive) {
    case 'I':
    case 'l':
        parts->has_half_day_clock = true;
        return take_number(rest, 1, 2, &parts->hour) && parts->hour >= 1 && parts->hour <= 12;
    case 'H':
    case 'k': return take_number(rest, 1, 2, &parts->hour) && parts->hour <= 24;
    case 'M': return take_number(rest, 1, 2, &parts->minute) && parts->minute < 60;
    case 'S':
    case 's':
        if (directive == 's') {
            parts->has_date = true;
            parts->year = 1970;
            parts->time.kind |= TIME_HAS_ZONE;
            parts->is_negative = take_any(rest, "-");
        }
        if (!take_number(rest, 1, directive == 's' ? 18 : 2, &parts->second)) return false;
        /* Seconds may have a fraction even if the format does not mention one. */
        if (next != '.' && next != ',' && take_any(rest, ".,") &&
            !cmill_take_fraction(rest, &parts->time))
            return false;
        return directive == 's' || parts->second <= 60;
    case 'f': return cmill_take_fraction(rest, &parts->time);
    case 'p': return cmill_take_half_of_day(rest, &parts->is_afternoon);
    case 'a':
    case 'A': return cmill_take_weekday(rest);
    case 'z':
    case 'Z': return cmill_take_zone(rest, &parts->time);
    case 'n':
    case 't': return true;
    case '%': return take_any(rest, "%");
    default: return take_date_field(rest, directive, parts);
    }
}

/* Takes what one character or one directive at *format matches, and moves *format past it. */
static bool take_item(text_span *rest, const char **format, char after, time_parts *parts) {
    const char item = *(*format)++;
    if (item == ' ') return take_field(rest, 'n', after, parts);
    if (item != '%') return take_any(rest, (const char[]){item, '\0'});
    const char directive = *(*format)++;
    if (**format) after = **format;
    return take_field(rest, directive, after, parts);
}

static bool take_format(text_span *rest, const char *format, time_parts *parts) {
    while (*format) {
        const char *inner = *format == '%' ? long_form(format[1]) : NULL;
        if (inner) format += 2;
        if (!inner && !take_item(rest, &format, '\0', parts)) return false;
        while (inner && *inner)
            if (!take_item(rest, &inner, *format, parts)) return false;
    }
    return true;
}

bool cmill_time_read_as(text_span text, const char *format, moment *time) {
    time_parts parts = {.year = 1900, .month = 1, .day = 1};
    if (!take_format(&text, format, &parts) || text.size > 0) return false;
    if (parts.has_half_day_clock) parts.hour = parts.hour % 12 + (parts.is_afternoon ? 12 : 0);
    if (parts.is_negative) {
        parts.second = -parts.second;
        parts.time.fraction = -parts.time.fraction;
    }
    *time = parts.time;
    time->seconds += parts.hour * HOUR + parts.minute * MINUTE + parts.second;
    if (!parts.has_date) return true;
    if (!parts.day_of_year) return cmill_time_add_date(time, parts.year, parts.month, parts.day);
    const bool is_leap_year = cmill_time_add_date(&(moment){0}, parts.year, 2, 29);
    time->seconds += (parts.day_of_year - 1) * DAY;
    return parts.day_of_year <= (is_leap_year ? 366 : 365) &&
           cmill_time_add_date(time, parts.year, 1, 1);
}

cmill_status cmill_time_check_format(const char *format, cmill_error *error) {
    if (!format) return CMILL_OK;
    if (!strchr(format, '%'))
        return FAIL_INPUT(error, "--time-format has no directive; give one such as '%%d/%%m/%%Y'");
    for (const char *at = strchr(format, '%'); at; at = strchr(at + 2, '%'))
        if (!at[1] || !strchr(TIME_DIRECTIVES, at[1]))
            return FAIL_INPUT(error, "--time-format has '%.2s'; the letter must be one of %s", at,
                              TIME_DIRECTIVES);
    const bool has_half_day_clock = strstr(format, "%I") || strstr(format, "%l");
    if (has_half_day_clock != (strstr(format, "%p") != NULL))
        return FAIL_INPUT(error, "--time-format needs both %%I and %%p, or %%H without them");
    return CMILL_OK;
}
