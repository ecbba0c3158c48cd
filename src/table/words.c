/* The lists and patterns by which failed values, units and summaries are recognised. */
#include "table/words.h"

#include "table/number_text.h"

#include <string.h>

/* Every byte beyond ASCII counts as a letter. */
static bool is_letter(char c) {
    return (unsigned char)((c | 0x20) - 'a') < 26 || c & 0x80;
}

/* Tells whether a word is in `list`, which has a comma after each of its words. If any case will
 * do, the list must be in lower case. */
static bool is_listed(text_span word, const char *list, bool any_case) {
    for (size_t size; *list; list += size + 1) {
        size = (size_t)(strchr(list, ',') - list);
        size_t same = 0;
        for (; size == word.size && same < size; same++) {
            const char c = word.text[same];
            if ((any_case && c >= 'A' && c <= 'Z' ? c | 0x20 : c) != list[same]) break;
        }
        if (same == size) return true;
    }
    return false;
}

static const char missing_words[] =
    "n/a,na,n.a.,n/d,n.d.,#n/a,#nv,#error,#getting_data,null,none,"
    "nil,missing,unavailable,unknown,<na>,\\n,\xe2\x80\x93,\xe2\x80\x94,";

bool cmill_word_is_missing(text_span cell) {
    if (cell.size == 0 || is_listed(cell, missing_words, true)) return true;
    const char last = cell.text[cell.size - 1];
    if (cell.text[0] == '#' && (last == '!' || last == '?')) return true;
    for (size_t i = 0; i < cell.size; i++)
        if (!strchr("-?.", cell.text[i])) return false;
    return true;
}

bool cmill_word_is_failed_value(text_span cell) {
    if (cell.size == 0) return false;
    if (is_listed(cell, missing_words, true) ||
        is_listed(cell, "overflow,ovf,overload,ovld,", true))
        return true;
    const char first = cell.text[0], last = cell.text[cell.size - 1];
    /* These are a spreadsheet's errors, limits such as >100 and <LOD, and <NA> but not <Power>. */
    if ((first == '#' && (last == '!' || last == '?')) || (first == '>' && cell.text[1] != '>') ||
        (first == '<' && (last != '>' || cell.size == 4)))
        return true;
    size_t letters = 0;
    bool has_fraction = false; /* before any letter, as 12.5 mV has and 2theta has not */
    for (size_t i = 0; i < cell.size; i++) {
        if (is_letter(cell.text[i])) letters++;
        if (letters == 0 && (cell.text[i] == '.' || cell.text[i] == ',')) has_fraction = true;
    }
    if (is_digit(first) || first == '-' || first == '+' || first == '.')
        return letters < 2 || has_fraction;
    /* An accountant writes a negative number as (1.5). */
    if (first == '(') return letters == 0 && cell.size > 2 && is_digit(cell.text[1]);
    /* Fortran and spreadsheets fill a cell with * or # when its number is too wide. */
    return letters == 0 &&
           (first == '*' || first == '?' || (cell.size > 1 && strspn(cell.text, "#") >= cell.size));
}

static size_t count_characters(text_span text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        if (!is_utf8_continuation(text.text[i])) count++;
    return count;
}

/* Returns the size of the SI prefix that a cell begins with, or 0 if it has none. */
static size_t prefix_size(text_span cell) {
    static const char micro_sign[] = "\xc2\xb5", greek_mu[] = "\xce\xbc";
    if (memcmp(cell.text, micro_sign, 2) == 0 || memcmp(cell.text, greek_mu, 2) == 0) return 2;
    return cell.text[0] && strchr("pnumchkMG", cell.text[0]) ? 1 : 0;
}

bool cmill_word_is_unit(text_span cell) {
    static const char units[] = "s,sec,second,seconds,min,h,m,g,K,A,V,Volt,Volts,volts,W,Wh,Ah,J,N,"
                                "Nm,Pa,bar,Hz,C,F,T,Ohm,\xce\xa9,L,l,mol,eV,dB,dBm,rad,deg,degC,"
                                "rpm,psi,ppm,counts,cps,a.u.,au,arb. units,arb.u.,";
    if (cell.size == 0) return false;
    const char first = cell.text[0], last = cell.text[cell.size - 1];
    if ((first == '(' && last == ')') || (first == '[' && last == ']'))
        return !cmill_word_is_failed_value(cell);
    if (cell.size >= 3 && strspn(cell.text, "-=+_~") >= cell.size) return true;
    const size_t prefix = prefix_size(cell);
    if (is_listed(cell, units, false) ||
        (cell.size > prefix &&
         is_listed((text_span){cell.text + prefix, cell.size - prefix}, units, false)))
        return true;
    if (count_characters(cell) > 12 || cmill_word_is_failed_value(cell)) return false;
    /* A short cell with one of these signs is a unit such as m/s. The byte 0xB0 ends the degree
     * sign in UTF-8. It also ends some letters, such as the Cyrillic a of the pascal and the
     * degree. */
    for (const char *sign = "/%^\xb0"; *sign; sign++)
        if (memchr(cell.text, *sign, cell.size)) return true;
    return false;
}

bool cmill_word_is_summary(text_span cell) {
    static const char words[] = "total,totals,subtotal,grand total,sum,mean,average,avg,median,min,"
                                "max,stddev,summe,gesamt,";
    if (cell.size > 0 && cell.text[cell.size - 1] == ':') cell.size--;
    return cell.size >= 3 && cell.size <= 11 && is_letter(cell.text[0]) &&
           is_listed(cell, words, true);
}
