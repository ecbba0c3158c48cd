/* Draws thinned samples as SVG. Shapes are placed in whole tenths of a pixel, so that no locale can
 * change their numbers. */
#include "integrate/plot.h"

#include <stdlib.h>

enum {
    WIDTH = 9600,
    PANEL_HEIGHT = 3000,
    FOOTER_HEIGHT = 400,
    /* These are the edges of the frame within a panel. */
    LEFT = 900,
    RIGHT = WIDTH - 400,
    TOP = 360,
    BOTTOM = PANEL_HEIGHT - 300,
};

typedef struct {
    double low, high;
} range;

typedef struct {
    text_output *svg;
    const plot_line *line;
    const integral_plan *plan;
    const plot_caption *caption;
    range x, y; /* x is as the labels give it */
} panel;

/* Writes a name from a file as text, whatever it holds. The two last characters of Unicode's first
 * plane are not allowed in XML. */
static void add_name(text_output *svg, const char *name) {
    for (; *name; name++) {
        if (strncmp(name, "\xef\xbf", 2) == 0 && (uint8_t)name[2] >= 0xbe) {
            name += 2;
        } else if (strchr("<>&", *name)) {
            cmill_text_output_add(svg, "&#%d;", *name);
        } else {
            cmill_text_output_add(svg, "%c", *name);
        }
    }
}

/* ---- Scales ---- */

static void include(range *values, double value) {
    if (!isfinite(value)) return;
    values->low = fmin(values->low, value);
    values->high = fmax(values->high, value);
}

/* Gives a range a margin, and some width if it has none. */
static range widened(range values, double margin) {
    if (values.low > values.high) return (range){-1, 1};
    const double width = values.high / 2 - values.low / 2;
    const double more = width > 0 ? 2 * margin * width : fmax(fabs(values.low) / 8, 1);
    return (range){values.low - more, values.high + more};
}

static double label_x(const panel *self, double x) {
    return x * x_scale(self->plan) + self->caption->offset;
}

static int place(range values, double value, int from, int to) {
    const double share = (value / 2 - values.low / 2) / (values.high / 2 - values.low / 2);
    return from + (int)lround(fmin(fmax(share, 0), 1) * (to - from));
}

static int place_x(const panel *self, double x) {
    return place(self->x, label_x(self, x), LEFT, RIGHT);
}

static int place_y(const panel *self, double y) {
    return place(self->y, y, BOTTOM, TOP);
}

static double baseline_at(const panel *self, double x) {
    const straight_line baseline = self->caption->baseline;
    return baseline.y + baseline.slope * (x - baseline.x);
}

static double first_limit(const panel *self) {
    return isnan(self->caption->from) ? self->line->first_x : self->caption->from;
}

static double last_limit(const panel *self) {
    return isnan(self->caption->to) ? self->line->last_x : self->caption->to;
}

static void find_ranges(panel *self) {
    range x = {INFINITY, -INFINITY}, y = x;
    include(&x, label_x(self, self->line->first_x));
    include(&x, label_x(self, self->line->last_x));
    include(&y, baseline_at(self, self->line->first_x));
    include(&y, baseline_at(self, self->line->last_x));
    for (const plot_bucket *each = self->line->buckets; each < self->line->buckets + PLOT_BUCKETS;
         each++) {
        if (!each->is_used) continue;
        include(&x, label_x(self, each->first.x));
        include(&x, label_x(self, each->last.x));
        include(&y, each->lowest.y);
        include(&y, each->highest.y);
    }
    self->x = widened(x, 0);
    self->y = widened(y, 0.05);
}

/* Labels an axis at multiples of 1, 2 or 5 times a power of ten. */
static void draw_ticks(const panel *self, bool is_x) {
    const range values = is_x ? self->x : self->y;
    const double rough = values.high / 6 - values.low / 6, power = pow(10, floor(log10(rough)));
    double step = 10 * power;
    if (rough <= 5 * power) step = rough <= 2 * power ? 2 * power : 5 * power;
    for (int i = 0; i <= 6; i++) {
        const double value = (ceil(values.low / step) + i) * step + 0.0;
        if (!(value <= values.high)) break;
        const number_text label = cmill_number_text(value, 12);
        if (is_x)
            cmill_text_output_add(self->svg,
                                  "<path class='tick' d='M%d %dv50'/>"
                                  "<text x='%d' y='%d' text-anchor='middle'>%s</text>\n",
                                  place(values, value, LEFT, RIGHT), BOTTOM,
                                  place(values, value, LEFT, RIGHT), BOTTOM + 190, label.text);
        else
            cmill_text_output_add(self->svg,
                                  "<path class='tick' d='M%d %dh-50'/>"
                                  "<text x='%d' y='%d' text-anchor='end'>%s</text>\n",
                                  LEFT, place_y(self, value), LEFT - 80, place_y(self, value) + 40,
                                  label.text);
    }
}

/* ---- Shapes ---- */

/* Draws on from one sample to another. The left and right rules hold a sample's value. */
static void draw_to(const panel *self, plot_point *from, plot_point to) {
    const int x = place_x(self, to.x), y = place_y(self, to.y);
    if (x == place_x(self, from->x) && y == place_y(self, from->y)) return;
    if (self->plan->rule == CMILL_RULE_LEFT)
        cmill_text_output_add(self->svg, "H%dV%d", x, y);
    else if (self->plan->rule == CMILL_RULE_RIGHT)
        cmill_text_output_add(self->svg, "V%dH%d", y, x);
    else
        cmill_text_output_add(self->svg, "L%d %d", x, y);
    *from = to;
}

/* Draws the stretch that starts at a bucket, and returns the bucket after it. An area is closed
 * along the baseline. */
static const plot_bucket *draw_stretch(const panel *self, const plot_bucket *first, bool is_area) {
    plot_point at = first->first;
    cmill_text_output_add(self->svg, "M%d %dh0", place_x(self, at.x), place_y(self, at.y));
    const plot_bucket *each = first, *end = self->line->buckets + PLOT_BUCKETS;
    for (; each < end && (each == first || !each->follows_gap); each++) {
        if (!each->is_used) continue;
        draw_to(self, &at, each->first);
        draw_to(self, &at, each->lowest_is_later ? each->highest : each->lowest);
        draw_to(self, &at, each->lowest_is_later ? each->lowest : each->highest);
        draw_to(self, &at, each->last);
    }
    if (is_area)
        cmill_text_output_add(self->svg, "V%dL%d %dZ", place_y(self, baseline_at(self, at.x)),
                              place_x(self, first->first.x),
                              place_y(self, baseline_at(self, first->first.x)));
    return each;
}

static void draw_path(const panel *self, bool is_area) {
    const plot_bucket *each = self->line->buckets, *end = each + PLOT_BUCKETS;
    while (each < end) each = each->is_used ? draw_stretch(self, each, is_area) : each + 1;
    cmill_text_output_add(self->svg, "'/>\n");
}

/* Writes the attributes of a rectangle of the frame's height, at least a pixel wide. */
static void add_band(const panel *self, int a, int b) {
    cmill_text_output_add(self->svg, " x='%d' y='%d' width='%d' height='%d'/>", a < b ? a : b, TOP,
                          abs(b - a) < 10 ? 10 : abs(b - a), BOTTOM - TOP);
}

static void shade(const panel *self, double a, double b) {
    if (a == b) return;
    cmill_text_output_add(self->svg, "<rect class='omitted'");
    add_band(self, place_x(self, a), place_x(self, b));
}

static void shade_what_is_left_out(const panel *self) {
    const plot_line *line = self->line;
    shade(self, line->first_x, first_limit(self));
    shade(self, last_limit(self), line->last_x);
    double last_x = line->first_x;
    for (const plot_bucket *each = line->buckets; each < line->buckets + PLOT_BUCKETS; each++) {
        if (!each->is_used) continue;
        if (each->follows_gap) shade(self, last_x, each->first.x);
        if (each->has_gap) shade(self, each->first.x, each->last.x);
        last_x = each->last.x;
    }
    if (self->plan->missing) shade(self, last_x, line->last_x);
}

/* ---- The file ---- */

void cmill_plot_begin(text_output *svg, size_t lines) {
    const size_t height = lines * PANEL_HEIGHT + FOOTER_HEIGHT;
    cmill_text_output_add(
        svg,
        "<?xml version='1.0' encoding='UTF-8'?>\n"
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu' viewBox='0 0 %d %zu' "
        "font-family='sans-serif' font-size='120'>\n<style>\n"
        ".samples { fill: none; stroke: #0b5394; stroke-width: 12; stroke-linecap: round; "
        "stroke-linejoin: round }\n.area { fill: #9fc5e8 }\n.omitted { fill: #e0e0e0 }\n"
        ".baseline { stroke: #cc4125; stroke-width: 14; stroke-dasharray: 60 40 }\n"
        ".tick { fill: none; stroke: #444; stroke-width: 8 }\n</style>\n"
        "<rect width='%d' height='%zu' fill='white'/>\n",
        WIDTH / 10, height / 10, WIDTH, height, WIDTH, height);
}

void cmill_plot_panel(text_output *svg, size_t index, const plot_line *line,
                      const integral_plan *plan, const plot_caption *caption) {
    panel self = {.svg = svg, .line = line, .plan = plan, .caption = caption};
    find_ranges(&self);
    const double from = first_limit(&self), to = last_limit(&self);
    cmill_text_output_add(svg,
                          "<g transform='translate(0 %zu)'>\n"
                          "<text x='%d' y='%d' font-size='150'><tspan font-weight='bold'>",
                          index * PANEL_HEIGHT, LEFT, TOP - 100);
    add_name(svg, caption->name);
    cmill_text_output_add(svg, "</tspan>: integral %s, by the rule %s</text>\n",
                          cmill_number_text(caption->value, 10).text, cmill_rule_name(plan->rule));
    shade_what_is_left_out(&self);
    /* Without limits x may turn back, and so may reach beyond its two ends. */
    cmill_text_output_add(svg, "\n<clipPath id='limits%zu'><rect", index);
    add_band(&self, has_limits(plan) ? place_x(&self, from) : LEFT,
             has_limits(plan) ? place_x(&self, to) : RIGHT);
    cmill_text_output_add(svg, "</clipPath>\n<path class='area' clip-path='url(#limits%zu)' d='",
                          index);
    draw_path(&self, true);
    cmill_text_output_add(svg, "<path class='samples' d='");
    draw_path(&self, false);
    if (plan->has_baseline)
        cmill_text_output_add(svg, "<path class='baseline' d='M%d %dL%d %d'/>\n",
                              place_x(&self, from), place_y(&self, baseline_at(&self, from)),
                              place_x(&self, to), place_y(&self, baseline_at(&self, to)));
    draw_ticks(&self, true);
    draw_ticks(&self, false);
    cmill_text_output_add(svg, "<rect class='tick'");
    add_band(&self, LEFT, RIGHT);
    cmill_text_output_add(svg, "\n</g>\n");
}

void cmill_plot_end(text_output *svg, size_t lines, const char *x_name, const char *x_unit) {
    const size_t y = lines * PANEL_HEIGHT + 100;
    cmill_text_output_add(svg, "<text x='%d' y='%zu' text-anchor='middle'>", (LEFT + RIGHT) / 2, y);
    add_name(svg, x_name);
    cmill_text_output_add(svg,
                          "%s</text>\n<text x='%d' y='%zu' text-anchor='end' fill='#666'>"
                          "Blue is integrated, and grey is left out.</text>\n</svg>\n",
                          x_unit, RIGHT, y + 180);
}
