#include "table/words.h"

#include "table/number_text.h"

#include <string.h>

static bool is_letter(char c) {
    return (unsigned char)((c | 0x20) - 'a') < 26 || c & 0x80;
}

/* `list` has a comma after each word, and is in lower case if any case will do. */
static bool is_listed(text_span word, const char *list, bool any_case) {
    for (size_t size; *list; list += size + 1) {
        size = strcspn(list, ",");
        size_t same = 0;
        for (; size == word.size && same < size; same++) {
            const char c = word.text[same];
            if ((any_case && c >= 'A' && c <= 'Z' ? c | 0x20 : c) != list[same]) break;
        }
        if (same == size) return true;
    }
    return false;
}

bool cmill_word_is_failed_value(text_span cell) {
    if (cell.size == 0) return false;
    if (is_listed(cell,
                  "n/a,na,n.a.,n/d,n.d.,#n/"
                  "a,#nv,#error,#getting_data,null,none,nil,missing,overflow,ovf,overload,ovld,",
                  true))
        return true;
    const char first = cell.text[0], last = cell.text[cell.size - 1];
    if ((first == '#' && (last == '!' || last == '?')) || first == '>' ||
        (first == '<' && (last != '>' || cell.size == 4)))
        return true;
    size_t letters = 0;
    bool has_fraction = false; /* before any letter, as in 12.5 mV and not in 2theta */
    for (size_t i = 0; i < cell.size; i++) {
        letters += is_letter(cell.text[i]);
        has_fraction |= letters == 0 && (cell.text[i] == '.' || cell.text[i] == ',');
    }
    if (is_digit(first) || first == '-' || first == '+' || first == '.')
        return letters < 2 || has_fraction;
    if (first == '(') return letters == 0 && cell.size > 2 && is_digit(cell.text[1]);
    return letters == 0 &&
           (first == '*' || first == '?' || (cell.size > 1 && strspn(cell.text, "#") >= cell.size));
}

static size_t count_characters(text_span text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        if (!is_utf8_continuation(text.text[i])) count++;
    return count;
}

bool cmill_word_is_unit(text_span cell) {
    static const char units[] = "s,sec,second,seconds,min,h,m,g,K,A,V,Volt,Volts,volts,W,Wh,Ah,J,N,"
                                "Nm,Pa,bar,Hz,C,F,T,Ohm,\xce\xa9,L,l,mol,eV,dB,dBm,rad,deg,degC,"
                                "rpm,psi,ppm,counts,cps,a.u.,au,arb. units,arb.u.,";
    if (cell.size == 0) return false;
    const char first = cell.text[0], last = cell.text[cell.size - 1];
    if ((first == '(' && last == ')') || (first == '[' && last == ']'))
        return !cmill_word_is_failed_value(cell);
    if (cell.size >= 3 && strspn(cell.text, "-=") >= cell.size) return true;
    const size_t prefix = memcmp(cell.text, "\xc2\xb5", 2) == 0 ||
                                  memcmp(cell.text, "\xce\xbc", 2) == 0 /* micro and mu */
                              ? 2
                              : first && strchr("pnumchkMG", first);
    if (is_listed(cell, units, false) ||
        (cell.size > prefix &&
         is_listed((text_span){cell.text + prefix, cell.size - prefix}, units, false)))
        return true;
    if (count_characters(cell) > 12 || cmill_word_is_failed_value(cell)) return false;
    for (const char *sign = "/%^\xb0"; *sign; sign++)
        if (memchr(cell.text, *sign, cell.size)) return true;
    return false;
}

bool cmill_word_is_summary(text_span cell) {
    if (cell.size > 0 && cell.text[cell.size - 1] == ':') cell.size--;
    return cell.size >= 3 && cell.size <= 11 && is_letter(cell.text[0]) &&
           is_listed(cell,
                     "total,totals,subtotal,grand "
                     "total,sum,mean,average,avg,median,min,max,stddev,summe,gesamt,",
                     true);
}
