/* Finds the values of --time-format that would read a text, so that a message can offer them. Each
 * usual sequence of fields is laid over the text's numbers and names, and kept if it gives a time.
 */
#include "base/util.h"
#include "table/time_fields.h"

#include <stdio.h>

enum { LONGEST_TEXT = 40, MAX_FORMAT_SIZE = 2 * LONGEST_TEXT + 1 };

/* A format in the making. */
typedef struct {
    text_span rest;     /* the text that it does not cover yet */
    const char *fields; /* the letters of the directives that are still to come */
    bool has_clock;     /* whether it has reached the time of day */
    char format[MAX_FORMAT_SIZE];
    size_t size;
} format_draft;

static void add_directive(format_draft *draft, char letter) {
    draft->format[draft->size++] = '%';
    draft->format[draft->size++] = letter;
}

/* Takes a run of digits, which may hold several fields, as 20240131 does. */
static bool take_digits(format_draft *draft) {
    text_span *rest = &draft->rest;
    /* Only a run that begins the date may go on into the time of day. */
    const bool may_reach_clock = draft->size == 0;
    for (bool is_first = true; rest->size > 0 && is_digit(*rest->text); is_first = false) {
        const char field = *draft->fields++;
        if (!field || (field == 'Y' && !opens_with_a_century(*rest)) ||
            (field == 'H' && !is_first && !may_reach_clock))
            return false;
        const size_t most = field == 'f' ? LONGEST_TEXT : field == 'Y' ? 4 : field == 'j' ? 3 : 2;
        const bool is_fixed = !is_first || strchr("Yyj", field);
        size_t digits = 0;
        while (digits < min_u64(most, rest->size) && is_digit(rest->text[digits])) digits++;
        if (field != 'f' && is_fixed && digits < most) return false;
        skip_bytes(rest, digits);
        draft->has_clock |= field == 'H' || field == 'M';
        add_directive(draft, field);
    }
    return true;
}

/* Takes a name, a zone, or one character that stands between fields. */
static bool take_other(format_draft *draft) {
    text_span *rest = &draft->rest, zone = *rest;
    bool is_afternoon;
    if (*draft->fields == 'm' && cmill_take_month_name(rest, &(int64_t){0})) {
        draft->fields++;
        add_directive(draft, 'b');
    } else if (cmill_take_weekday(rest)) {
        add_directive(draft, 'a');
    } else if (cmill_take_half_of_day(rest, &is_afternoon)) {
        char *hour = strstr(draft->format, "%H");
        if (!hour) return false;
        hour[1] = 'I';
        add_directive(draft, 'p');
    } else if (draft->has_clock && (*zone.text != '-' || strchr(draft->format, ':')) &&
               cmill_take_zone(&zone, &(moment){0}) && zone.size == 0) {
        *rest = zone;
        add_directive(draft, 'z');
    } else {
        /* A colon follows a field of a date only if the year comes first. A letter stands alone, as
         * T does, or follows the number that it names, as in 10h30. */
        const char byte = *rest->text;
        const bool is_letter = (unsigned char)((byte | 0x20) - 'a') < 26;
        if ((uint8_t)byte < ' ' || byte == '%' || byte == '\'' ||
            (byte == ':' && !draft->has_clock && !strstr(draft->format, "%Y")) ||
            (is_letter && (draft->size == 0 || !is_digit(rest->text[-1]))))
            return false;
        draft->format[draft->size++] = byte;
        skip_bytes(rest, 1);
    }
    return true;
}

/* Finishes a draft, and tells whether it reads the whole text. */
static bool fits(format_draft *draft, text_span text) {
    while (draft->rest.size > 0)
        if (is_digit(*draft->rest.text) ? !take_digits(draft) : !take_other(draft)) return false;
    /* A date must be whole, and a time of day needs two fields. */
    return !strpbrk(draft->fields, "Yymdj") &&
           strchr(draft->format, '%') != strrchr(draft->format, '%') &&
           cmill_time_read_as(text, draft->format, &(moment){0});
}

format_list cmill_time_suggest(text_span text, unsigned orders) {
    /* Those with a year of four digits come first. If one of them fits, the rest are not tried. */
    enum { WITH_LONG_YEARS = 4 };
    static const struct {
        const char *fields;
        unsigned order;
    } sequences[] = {{"dmYHMSf", DAY_FIRST},  {"mdYHMSf", MONTH_FIRST}, {"YmdHMSf", YEAR_FIRST},
                     {"YjHMSf", YEAR_FIRST},  {"dmyHMSf", DAY_FIRST},   {"mdyHMSf", MONTH_FIRST},
                     {"ymdHMSf", YEAR_FIRST}, {"HMSf", ANY_ORDER},      {"MSf", ANY_ORDER}};
    format_list list = {0};
    size_t used = 0;
    for (size_t i = 0; i < COUNT_OF(sequences) && text.size <= LONGEST_TEXT; i++) {
        if (i == WITH_LONG_YEARS && used > 0) break;
        format_draft draft = {.rest = text, .fields = sequences[i].fields};
        if ((sequences[i].order & orders) == sequences[i].order && fits(&draft, text) &&
            used + draft.size + sizeof " or ''" <= sizeof list.text)
            used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s '%s'",
                                     used ? " or" : "", draft.format);
    }
    return list;
}
