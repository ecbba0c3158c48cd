/* Draws the progress bar, and formats the rates and times that it shows. */
#include "framework/progress.h"

#include "base/util.h"
#include "os/clock.h"
#include "os/signals.h"
#include "os/terminal.h"

#include <stdio.h>
#include <string.h>

/* These are the seconds until progress is first shown, and between one showing and the next. A job
 * that ends before the first showing shows nothing. */
#define FIRST_BAR 0.3
#define BAR_PERIOD 0.1
#define FIRST_LINE 1.0
#define LINE_PERIOD 10.0

enum { MAX_BAR_WIDTH = 30, MIN_BAR_WIDTH = 8 };

static struct {
    bool quiet, on_terminal, bar_visible;
    double due; /* the monotonic time of the next showing */
} display;

figure_text format_rate(double per_second, const char *unit) {
    static const char *const prefixes[] = {"", "k ", "M ", "G ", "T "};
    size_t prefix = 0;
    for (; per_second >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++) per_second /= 1000;
    figure_text rate;
    snprintf(rate.text, sizeof rate.text, "%.3g %s%s/s", per_second, prefixes[prefix], unit);
    return rate;
}

figure_text format_duration(double seconds) {
    enum { MINUTE = 60, HOUR = 3600, DAY = 86400, YEAR = 365 * DAY };
    figure_text time = {"over a year"};
    if (!(seconds < (double)YEAR)) return time;
    const int whole = (int)seconds + 1;
    if (whole < MINUTE)
        snprintf(time.text, sizeof time.text, "%ds", whole);
    else if (whole < HOUR)
        snprintf(time.text, sizeof time.text, "%dm %02ds", whole / MINUTE, whole % MINUTE);
    else if (whole < DAY)
        snprintf(time.text, sizeof time.text, "%dh %02dm", whole / HOUR, whole % HOUR / MINUTE);
    else
        snprintf(time.text, sizeof time.text, "%dd %02dh", whole / DAY, whole % DAY / HOUR);
    return time;
}

static void draw_bar(const char *stage, double fraction, const char *figures) {
    const int columns = measure_terminal().columns;
    int width = columns - (int)(strlen(stage) + strlen(figures) + sizeof " []  ");
    if (width > MAX_BAR_WIDTH) width = MAX_BAR_WIDTH;

    char bar[MAX_BAR_WIDTH + sizeof " []"] = "";
    if (width >= MIN_BAR_WIDTH) {
        snprintf(bar, sizeof bar, " [%*s]", width, "");
        memset(bar + strlen(" ["), '#', (size_t)(fraction * width));
    }
    char line[256];
    snprintf(line, sizeof line, "%s%s %s", stage, bar, figures);
    display.bar_visible = true;
    note_progress_bar(true);
    /* The line is cut to the terminal's width, since one that wrapped could not be redrawn. */
    fprintf(stderr, "\r%.*s\033[K", columns - 1, line);
}

static bool show_progress(const cmill_progress *progress, void *unused) {
    (void)unused;
    if (pending_stop_signal()) return false;
    const double now = monotonic_seconds();
    if (display.quiet || now < display.due || progress->done == 0) return true;
    display.due = now + (display.on_terminal ? BAR_PERIOD : LINE_PERIOD);

    const double fraction = progress->total ? (double)progress->done / (double)progress->total : 0;
    const double rate = (double)progress->done / progress->seconds;
    const figure_text left = format_duration((double)(progress->total - progress->done) / rate);
    char figures[128];
    snprintf(figures, sizeof figures, "%d%%, %s, %s left", (int)(100 * fraction),
             format_rate(rate, progress->unit).text, left.text);
    if (progress->total == 0)
        snprintf(figures, sizeof figures, "%s", format_rate(rate, progress->unit).text);
    if (display.on_terminal)
        draw_bar(progress->stage, fraction, figures);
    else
        fprintf(stderr, "%s: %s\n", progress->stage, figures);
    return true;
}

void attach_progress(cmill_run *run, bool quiet) {
    display.quiet = quiet;
    display.on_terminal = can_redraw();
    display.due = monotonic_seconds() + (display.on_terminal ? FIRST_BAR : FIRST_LINE);
    run->progress = show_progress;
}

void clear_progress(void) {
    if (display.bar_visible) fputs(WIPE_LINE, stderr);
    display.bar_visible = false;
    note_progress_bar(false);
}
