/* Splits a text stream into lines, trims them and hands them to a visitor. */
#include "format/lines.h"

#include "base/error.h"
#include "format/text_stream.h"

#include <inttypes.h>
#include <stdio.h>

/* Gives the next line and moves past it. If the line is longer than the limit, it gives only as
 * much as shows that. */
static cmill_status next_line(text_stream *text, text_span *line, cmill_error *error) {
    text_window *window = &text->window;
    for (;;) {
        *line = rest_of_line(window->at);
        const char *next = past_line_end(window, line->text + line->size);
        if (next) window->at = next;
        if (next || line->size > MAX_LINE_SIZE) return CMILL_OK;
        TRY(cmill_text_extend(text, error));
    }
}

/* Takes the spaces off both ends of a line. The line has not been converted, so a no-break space
 * may also be the single byte 0xA0, wherever that cannot be the end of a UTF-8 character. */
static text_span trim_line(text_span line) {
    for (;;) {
        line = cmill_text_trim(line);
        const char *end = line.text + line.size;
        if (line.size > 0 && line.text[0] == '\xa0')
            line.text++;
        else if (line.size < 2 || end[-1] != '\xa0' || (uint8_t)end[-2] >= 0x80)
            return line;
        line.size--;
    }
}

static cmill_status visit_line(text_span whole, line_visitor *visit, void *state,
                               cmill_error *error) {
    if (whole.size > MAX_LINE_SIZE) return FAIL_INPUT(error, LINE_TOO_LONG);
    const text_span line = trim_line(whole);
    return line.size > 0 ? visit(state, line.text, line.size, error) : CMILL_OK;
}

static cmill_status visit_lines(text_stream *text, line_visitor *visit, void *state,
                                cmill_error *error) {
    const text_window *window = &text->window;
    for (uint64_t number = 1; window->at < window->end || !window->is_last; number++) {
        text_span line;
        TRY(next_line(text, &line, error));
        const cmill_status status = visit_line(line, visit, state, error);
        if (status != CMILL_OK) {
            char where[440];
            snprintf(where, sizeof where, "%.360s, line %" PRIu64, text->bytes->file.path, number);
            return cmill_fail_in(error, status, where);
        }
    }
    return CMILL_OK;
}

cmill_status cmill_lines_read(const char *path, line_visitor *visit, void *state,
                              cmill_error *error) {
    byte_stream bytes;
    text_stream text = {0};
    cmill_status status = cmill_stream_open(&bytes, path, (pipe_waiter){0}, error);
    if (status == CMILL_OK) status = cmill_text_open(&text, &bytes, error);
    if (status == CMILL_OK) status = visit_lines(&text, visit, state, error);
    cmill_text_close(&text);
    cmill_stream_close(&bytes);
    return status;
}
