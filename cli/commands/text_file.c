/* Collects the blocks of a text stream in memory, and finds its first blank line. */
#include "commands/text_file.h"

#include "format/npy.h"
#include "format/text_stream.h"
#include "framework/arguments.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    text_file *file;
    size_t capacity;
    uint64_t line_ends;
    bool is_after_cr;
} text_collector;

static cmill_status take_window(text_collector *self, text_window *window, cmill_error *error) {
    text_file *file = self->file;
    const size_t needed = file->size + (size_t)(window->end - window->at) + 1;
    if (needed > self->capacity) {
        self->capacity = max_u64(needed, 2 * self->capacity);
        char *grown = realloc(file->text, self->capacity);
        if (!grown) return FAIL_MEMORY(error, "the text");
        file->text = grown;
    }
    for (; window->at < window->end; window->at++) {
        const char byte = *window->at;
        if (byte == '\0')
            return FAIL_DAMAGED(error,
                                "line %" PRIu64 " has a NUL; check that this is a text file, or "
                                "name its --encoding",
                                self->line_ends + 1);
        const bool ends_crlf = byte == '\n' && self->is_after_cr;
        self->is_after_cr = byte == '\r';
        if (ends_crlf) continue;
        file->text[file->size++] = (char)(byte == '\r' ? '\n' : byte);
        self->line_ends += byte == '\r' || byte == '\n';
    }
    file->text[file->size] = '\0';
    return CMILL_OK;
}

static cmill_status collect_text(text_file *file, text_stream *text, cmill_error *error) {
    text_collector collector = {.file = file};
    const size_t mark_size = strlen(BYTE_ORDER_MARK);
    if (strncmp(text->window.at, BYTE_ORDER_MARK, mark_size) == 0) text->window.at += mark_size;
    for (;;) {
        TRY(take_window(&collector, &text->window, error));
        if (text->window.is_last) return CMILL_OK;
        TRY(cmill_text_extend(text, error));
    }
}

static uint64_t find_blank_line(const char *at) {
    uint64_t first_blank = 0;
    for (uint64_t line = 1; *at; line++) {
        const size_t size = strcspn(at, "\n");
        const bool is_blank = cmill_text_trim((text_span){at, size}).size == 0;
        if (!is_blank && first_blank) return first_blank;
        if (is_blank && !first_blank) first_blank = line;
        at += size + (at[size] == '\n');
    }
    return 0;
}

static cmill_status read_stream(const invocation *use, byte_stream *bytes, text_file *file) {
    file->source.name = bytes->file.path;
    file->is_npy = cmill_npy_has_magic(bytes->start, bytes->start_size);
    if (file->is_npy) return CMILL_OK;
    const char *foreign = cmill_stream_foreign_format(bytes);
    if (foreign) return FAIL_DAMAGED(use->error, PATH_FORMAT " is %s", file->source.name, foreign);
    text_stream text = {0};
    cmill_status status =
        cmill_text_open_as_utf8(&text, bytes, option_value(use, "--encoding"), use->error);
    if (status == CMILL_OK) status = collect_text(file, &text, use->error);
    cmill_text_close(&text);
    if (status == CMILL_OK) file->source.blank_line = find_blank_line(file->text);
    return cmill_stream_blame(bytes, status, use->error);
}

cmill_status read_text_file(const invocation *use, const char *path, text_file *file) {
    *file = (text_file){0};
    byte_stream bytes;
    cmill_status status = cmill_stream_open(&bytes, path, (pipe_waiter){0}, use->error);
    if (status == CMILL_OK) status = read_stream(use, &bytes, file);
    cmill_stream_close(&bytes);
    return status;
}

cmill_status fail_at_line(const text_source *source, uint64_t line, cmill_status status,
                          cmill_error *error) {
    if (status == CMILL_OK || line == 0) return cmill_fail_in(error, status, source->name);
    cmill_error_reword(error, "%.360s, line %" PRIu64 ": %s", source->name, line, error->message);
    return status;
}

cmill_status check_one_for_each(const text_source *source, counted items, counted owners,
                                const char *advice, cmill_error *error) {
    if (items.count == owners.count) return CMILL_OK;
    cmill_error cause = {0};
    if (items.count < owners.count && source->blank_line)
        cmill_error_format(&cause, " (line %" PRIu64 " is blank)", source->blank_line);
    else if (items.count == owners.count + 1)
        cmill_error_format(&cause, " (line 1 counts, even if it is a heading)");
    return FAIL_INPUT(error,
                      PATH_FORMAT ": the number of %s is %" PRIu64 "%s, but that of %s is %" PRIu64
                                  "; give one for each%s",
                      source->name, items.noun, items.count, cause.message, owners.noun,
                      owners.count, advice);
}
