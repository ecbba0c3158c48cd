/* A picture of what was integrated. The samples are thinned as they are read, so that a file of any
 * size is plotted in the same pass and in the same memory.
 *
 * The distance that x has travelled is divided into buckets, which are narrower than two pixels.
 * Each keeps its first, last, lowest and highest sample, so no peak is lost. When the buckets run
 * out, they are merged in pairs. All x here are as coordinates.h gives them. */
#ifndef CMILL_INTEGRATE_PLOT_H
#define CMILL_INTEGRATE_PLOT_H

#include "integrate/coordinates.h"
#include "integrate/intervals.h"
#include "integrate/text_output.h"

enum { PLOT_BUCKETS = 1024 };

typedef struct {
    double x, y;
} plot_point;

typedef struct {
    plot_point first, lowest, highest, last;
    bool is_used;
    bool lowest_is_later; /* than the highest */
    bool follows_gap;     /* the interval before its first sample is left out */
    bool has_gap;         /* some interval inside it is */
} plot_bucket;

/* The thinned samples of one line. It starts zeroed. */
typedef struct {
    plot_bucket buckets[PLOT_BUCKETS];
    double bucket_width, distance;
    double first_x, last_x; /* of all the rows */
    double last_sample_x;
    bool has_sample, skips_rows;
} plot_line;

/* Adds the next rows of a line. `is_first` says that they begin it. */
void cmill_plot_feed(plot_line *line, const integral_plan *plan, const sample_chunk *chunk,
                     bool is_first);

/* What the panel of one line shows beside its samples. */
typedef struct {
    const char *name;
    double value;
    straight_line baseline;
    double from, to; /* the limits, or NaN */
    double offset;   /* what to add to x, once it is scaled, for the labels */
} plot_caption;

/* These write an SVG file, which has a panel for each line, one below the other. */
void cmill_plot_begin(text_output *svg, size_t lines);
void cmill_plot_panel(text_output *svg, size_t index, const plot_line *line,
                      const integral_plan *plan, const plot_caption *caption);
void cmill_plot_end(text_output *svg, size_t lines, const char *x_name, const char *x_unit);

#endif
