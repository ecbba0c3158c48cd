/* Thins a line's samples into the buckets of a plot. */
#include "integrate/plot.h"

/* Adds a bucket's samples after those of another. */
static void merge(plot_bucket *into, const plot_bucket *later) {
    if (!later->is_used) return;
    if (!into->is_used) {
        *into = *later;
        return;
    }
    const bool has_lower = later->lowest.y < into->lowest.y;
    const bool has_higher = later->highest.y > into->highest.y;
    if (has_lower) into->lowest = later->lowest;
    if (has_higher) into->highest = later->highest;
    if (has_lower || has_higher)
        into->lowest_is_later = has_lower && has_higher ? later->lowest_is_later : has_lower;
    into->last = later->last;
    into->has_gap |= later->has_gap || later->follows_gap;
}

static void double_width(plot_line *line) {
    for (size_t i = 0; i < PLOT_BUCKETS / 2; i++) {
        line->buckets[i] = line->buckets[2 * i];
        merge(&line->buckets[i], &line->buckets[2 * i + 1]);
    }
    memset(line->buckets + PLOT_BUCKETS / 2, 0, sizeof line->buckets / 2);
    line->bucket_width *= 2;
}

static plot_bucket *bucket_at(plot_line *line) {
    if (line->distance == 0 || !isfinite(line->distance)) return line->buckets;
    if (line->bucket_width == 0)
        line->bucket_width = fmax(line->distance / (double)PLOT_BUCKETS, 0x1p-1022);
    while (line->distance / line->bucket_width >= (double)PLOT_BUCKETS) double_width(line);
    return &line->buckets[(size_t)(line->distance / line->bucket_width)];
}

void cmill_plot_feed(plot_line *line, const integral_plan *plan, const sample_chunk *chunk,
                     bool is_first) {
    if (is_first) line->first_x = line->last_x = chunk->x[0];
    for (size_t i = 0; i < chunk->count; i++) {
        const plot_point point = {chunk->x[i], chunk->y[i]};
        line->distance += fabs(point.x - line->last_x);
        line->last_x = point.x;
        if (!isfinite(point.y)) {
            line->skips_rows |= isnan(point.y);
            continue;
        }
        const plot_bucket one = {
            .first = point,
            .lowest = point,
            .highest = point,
            .last = point,
            .is_used = true,
            .follows_gap = line->has_sample ? is_left_out(plan, line->last_sample_x, point.x,
                                                          chunk->x_rounding, line->skips_rows)
                                            : line->skips_rows && plan->missing};
        merge(bucket_at(line), &one);
        line->last_sample_x = point.x;
        line->has_sample = true;
        line->skips_rows = false;
    }
}
