/* Cuts a window of text into segments, which the calling thread and its helpers claim in turn. */
#include "table/read_ahead.h"

#include "base/util.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    SEGMENT_SIZE = 1 << 14,
    SEGMENT_VALUES = SEGMENT_SIZE / 2 + 256, /* a number and its delimiter take two bytes or more */
    MAX_SEGMENTS = TEXT_WINDOW_SIZE / SEGMENT_SIZE + 1,
    /* One thread reads the file and sums the values, so more than this many would only wait. */
    MAX_THREADS = 8,
};

typedef struct {
    text_window text;
    parsed_rows parsed;
} segment;

struct read_ahead {
    read_ahead_job job;
    segment segments[MAX_SEGMENTS];
    size_t count, taken;
    atomic_size_t claimed;
    double values[MAX_SEGMENTS][SEGMENT_VALUES];
    text_span cells[MAX_THREADS][MAX_CELLS];
};

_Static_assert(sizeof(read_ahead) <= READ_AHEAD_MEMORY, "the header states the memory");

read_ahead *cmill_read_ahead_create(read_ahead_job job) {
    read_ahead *ahead = malloc(sizeof *ahead);
    if (!ahead) return NULL;
    ahead->job = job;
    ahead->count = ahead->taken = 0;
    return ahead;
}

static parsed_rows parse_segment(const read_ahead_job *job, text_window text, double *values,
                                 text_span *cells) {
    parsed_rows parsed = {.values = values, .end = text.at};
    text_row row = {.cells = cells};
    const size_t max_rows = SEGMENT_VALUES / job->width;
    for (uint64_t line = 0; parsed.rows < max_rows; parsed.rows++, values += job->width) {
        if (cmill_row_next(job->format, &text, &line, &row) != ROW_SPLIT ||
            !job->read(job->state, &row, values))
            break;
        parsed.end = text.at;
    }
    return parsed;
}

static void parse_segments(void *state, uint32_t thread) {
    read_ahead *ahead = state;
    for (;;) {
        const size_t i = atomic_fetch_add(&ahead->claimed, 1);
        if (i >= ahead->count) return;
        ahead->segments[i].parsed = parse_segment(&ahead->job, ahead->segments[i].text,
                                                  ahead->values[i], ahead->cells[thread]);
    }
}

void cmill_read_ahead_parse(read_ahead *ahead, text_window window) {
    ahead->count = ahead->taken = 0;
    for (const char *at = window.at; at < window.end && ahead->count < MAX_SEGMENTS;) {
        const char *from = at + min_u64(SEGMENT_SIZE, (size_t)(window.end - at));
        const char *end = past_line_end(&window, find_line_end(from));
        if (!end) end = window.end;
        /* The reader has to see a line that is too long, in order to refuse it. */
        if (end - at > MAX_LINE_SIZE) break;
        ahead->segments[ahead->count++].text = (text_window){.at = at, .end = end};
        at = end;
    }
    atomic_init(&ahead->claimed, 0);
    help_request help = {.task = parse_segments,
                         .state = ahead,
                         .wanted = (uint32_t)min_u64(ahead->job.threads, MAX_THREADS) - 1};
    cmill_pool_ask(ahead->job.pool, &help);
    parse_segments(ahead, 0);
    while (!cmill_pool_finish(ahead->job.pool, &help, 1)) continue;
}

parsed_rows cmill_read_ahead_take(read_ahead *ahead, const char *at) {
    while (ahead->taken < ahead->count && ahead->segments[ahead->taken].text.at < at)
        ahead->taken++;
    if (ahead->taken == ahead->count || ahead->segments[ahead->taken].text.at != at)
        return (parsed_rows){0};
    return ahead->segments[ahead->taken++].parsed;
}
