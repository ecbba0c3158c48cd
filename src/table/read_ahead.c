/* Cuts a window of text into segments, which the calling thread and its helpers claim in turn. */
#include "table/read_ahead.h"

#include "os/thread.h"

#include <stdlib.h>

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
    bool is_parsed;
} segment;

struct read_ahead {
    read_ahead_job job;
    help_request help;
    bool has_helpers; /* the pool has been asked, and not yet been waited for */
    size_t taken;     /* the segments that the reader has passed */

    /* The lock guards the next four members. Only the reader adds segments, and only the thread
     * that has claimed one parses it. */
    os_mutex lock;
    bool is_filling; /* more segments may be added to this round */
    size_t count, claimed;
    segment segments[MAX_SEGMENTS];
    os_condition added, parsed;

    double values[MAX_SEGMENTS][SEGMENT_VALUES];
    text_span cells[MAX_THREADS][MAX_CELLS];
};

_Static_assert(sizeof(read_ahead) <= READ_AHEAD_MEMORY, "the header states the memory");

read_ahead *cmill_read_ahead_create(read_ahead_job job) {
    read_ahead *ahead = calloc(1, sizeof *ahead);
    if (!ahead) return NULL;
    ahead->job = job;
    ahead->lock = (os_mutex)MUTEX_INITIALIZER;
    ahead->added = (os_condition)CONDITION_INITIALIZER;
    ahead->parsed = (os_condition)CONDITION_INITIALIZER;
    return ahead;
}

void cmill_read_ahead_destroy(read_ahead *ahead) {
    if (!ahead) return;
    cmill_read_ahead_wait(ahead);
    condition_destroy(&ahead->added);
    condition_destroy(&ahead->parsed);
    mutex_destroy(&ahead->lock);
    free(ahead);
}

/* ---- Parsing ---- */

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

/* Claims the next segment and parses it, or returns false if all are claimed. The caller holds the
 * lock, which is released meanwhile. */
static bool parse_next_segment(read_ahead *ahead, uint32_t thread) {
    if (ahead->claimed == ahead->count) return false;
    const size_t index = ahead->claimed++;
    segment *own = &ahead->segments[index];
    mutex_unlock(&ahead->lock);
    own->parsed = parse_segment(&ahead->job, own->text, ahead->values[index], ahead->cells[thread]);
    mutex_lock(&ahead->lock);
    own->is_parsed = true;
    condition_signal(&ahead->parsed);
    return true;
}

/* Parses segments until the round has no more. The reader is thread 0. */
static void parse_segments(void *state, uint32_t thread) {
    read_ahead *ahead = state;
    mutex_lock(&ahead->lock);
    while (ahead->is_filling || ahead->claimed < ahead->count)
        if (!parse_next_segment(ahead, thread)) condition_wait(&ahead->added, &ahead->lock);
    mutex_unlock(&ahead->lock);
}

/* ---- Rounds ---- */

/* Adds segments for the text of `window` that has none yet. While the window is being filled, its
 * last bytes are left out, since parsing looks a little past a segment's end. */
static void add_segments(read_ahead *ahead, const text_window *window, bool is_filling) {
    mutex_lock(&ahead->lock);
    const char *at = ahead->count ? ahead->segments[ahead->count - 1].text.end : window->at;
    while (at < window->end && ahead->count < MAX_SEGMENTS) {
        const char *from = at + min_u64(SEGMENT_SIZE, (size_t)(window->end - at));
        const char *end = past_line_end(window, find_line_end(from));
        if (!end) end = window->end;
        /* The reader has to see a line that is too long, in order to refuse it. */
        if (end - at > MAX_LINE_SIZE || (is_filling && window->end - end < TEXT_PADDING)) break;
        ahead->segments[ahead->count++] = (segment){.text = {.at = at, .end = end}};
        at = end;
    }
    ahead->is_filling = is_filling;
    mutex_unlock(&ahead->lock);
    condition_broadcast(&ahead->added);
}

/* Only the first extension of the window moves its text, and there are no segments until then. */
cmill_status cmill_read_ahead_start(read_ahead *ahead, text_stream *text, cmill_error *error) {
    const text_window *window = &text->window;
    ahead->count = ahead->claimed = ahead->taken = 0;
    ahead->is_filling = ahead->has_helpers = true;
    ahead->help = (help_request){.task = parse_segments,
                                 .state = ahead,
                                 .wanted = (uint32_t)min_u64(ahead->job.threads, MAX_THREADS) - 1};
    cmill_pool_ask(ahead->job.pool, &ahead->help);
    cmill_status status = CMILL_OK;
    while (status == CMILL_OK && !window->is_last && window->end - window->at < MAX_LINE_SIZE) {
        status = cmill_text_extend(text, error);
        if (status == CMILL_OK) add_segments(ahead, window, true);
    }
    /* After a failure the window's text is not to be trusted, so none is added. */
    add_segments(ahead, status == CMILL_OK ? window : &(text_window){window->at, window->at, false},
                 false);
    return status;
}

parsed_rows cmill_read_ahead_take(read_ahead *ahead, const char *at) {
    while (ahead->taken < ahead->count && ahead->segments[ahead->taken].text.at < at)
        ahead->taken++;
    if (ahead->taken == ahead->count || ahead->segments[ahead->taken].text.at != at)
        return (parsed_rows){0};
    const segment *wanted = &ahead->segments[ahead->taken++];
    mutex_lock(&ahead->lock);
    while (!wanted->is_parsed)
        if (!parse_next_segment(ahead, 0)) condition_wait(&ahead->parsed, &ahead->lock);
    mutex_unlock(&ahead->lock);
    return wanted->parsed;
}

void cmill_read_ahead_wait(read_ahead *ahead) {
    if (!ahead || !ahead->has_helpers) return;
    parse_segments(ahead, 0);
    while (!cmill_pool_finish(ahead->job.pool, &ahead->help, 1)) continue;
    ahead->has_helpers = false;
}
