#include "format/lines.h"

#include "base/error.h"
#include "format/text_stream.h"

#include <inttypes.h>
#include <stdio.h>

/* Stops early on a line that passes the limit. */
static cmill_status next_line(text_stream *text, text_span *line, cmill_error *error) {
    for (text_window *window = &text->window;;) {
        const char *end = find_line_end(window->at), *next = past_line_end(window, end);
        *line = (text_span){window->at, (size_t)(end - window->at)};
        if (next) window->at = next;
        if (next || line->size > MAX_LINE_SIZE) return CMILL_OK;
        TRY(cmill_text_extend(text, error));
    }
}

static cmill_status visit_lines(text_stream *text, line_visitor *visit, void *state,
                                cmill_error *error) {
    for (uint64_t number = 1; text->window.at < text->window.end || !text->window.is_last;
         number++) {
        text_span whole;
        TRY(next_line(text, &whole, error));
        const text_span line = cmill_text_trim(whole);
        const cmill_status status = whole.size > MAX_LINE_SIZE ? FAIL_INPUT(error, LINE_TOO_LONG)
                                    : line.size > 0 ? visit(state, line.text, line.size, error)
                                                    : CMILL_OK;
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
