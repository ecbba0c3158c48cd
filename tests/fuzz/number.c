/* Fuzzes the readers of numbers and times in text tables. */
#include "fuzz.h"
#include "table/number_text.h"
#include "table/time_text.h"

/* What C calls a decimal number must get strtod's bits. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static powers_of_ten powers;
    if (!powers.fractions[0]) cmill_powers_of_ten_fill(&powers);
    char *text = calloc(size + TEXT_PADDING, 1), *rest;
    expect(text);
    memcpy(text, data, size);
    double ours, ignored;
    const text_span span = {text, size};
    const number_form form = cmill_number_read(&powers, span, '.', &ours);
    const double theirs = strtod(text, &rest);
    if (size > 0 && strspn(text, "0123456789+-.eE") == size && rest == text + size)
        expect(form == A_NUMBER && load_le64(&ours) == load_le64(&theirs));
    moment time;
    if (time_read(span, &time))
        expect(!cmill_number_read(&powers, span, ',', &ignored) || size == 8);
    cmill_time_read_as(span, "%d %b %y %I:%M:%S.%f %p %z", &time);
    cmill_time_suggest(span, ANY_ORDER);
    expect(number_form_of(span, '.') == form);
    free(text);
    return 0;
}
