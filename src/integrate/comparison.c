/* The sums are plain ones, since they serve only a comparison and a message. */
#include "integrate/comparison.h"

#include "integrate/coordinates.h"

static void add_interval(comparison_line *sums, double step, double a, double b) {
    sums->trapezoid += step * (a + b) / 2;
    sums->magnitude += fabs(step) * (fabs(a) + fabs(b)) / 2;
}

/* Adds the intervals between a chunk's samples. Several sums are kept side by side, so that the
 * compiler can use vectors. */
static void add_chunk(comparison_line *sums, const sample_chunk *chunk) {
    enum { WAYS = 4 };
    const double *x = chunk->x, *y = chunk->y;
    double trapezoid[WAYS] = {0}, magnitude[WAYS] = {0};
    size_t i = 0;
    for (; i + WAYS < chunk->count; i += WAYS) {
        UNROLL
        for (size_t way = 0; way < WAYS; way++) {
            const double step = x[i + way + 1] - x[i + way];
            trapezoid[way] += step * (y[i + way] + y[i + way + 1]);
            magnitude[way] += fabs(step) * (fabs(y[i + way]) + fabs(y[i + way + 1]));
        }
    }
    for (; i + 1 < chunk->count; i++) add_interval(sums, x[i + 1] - x[i], y[i], y[i + 1]);
    for (size_t way = 0; way < WAYS; way++) {
        sums->trapezoid += trapezoid[way] / 2;
        sums->magnitude += magnitude[way] / 2;
    }
}

void cmill_comparison_feed(comparison_line *sums, const line_piece *piece, size_t line) {
    if (piece->first_row == 0) *sums = (comparison_line){0};
    sample_chunk chunk;
    for (size_t row = 0; row < piece->rows; row += chunk.count) {
        read_chunk(piece, line, row, &sums->origin, &chunk);
        if (piece->first_row + row > 0)
            add_interval(sums, chunk.x[0] - sums->last_x, sums->last_y, chunk.y[0]);
        add_chunk(sums, &chunk);
        sums->last_x = chunk.x[chunk.count - 1];
        sums->last_y = chunk.y[chunk.count - 1];
    }
}
