/* Checks each build of the integration kernels: the exact order of their additions, their accuracy
 * against the reference, and their handling of overflow, infinities and NaN. */
#include "checks.h"

#include "integrate/kernel.h"
#include "integrate/panels.h"
#include "integrate/reference.h"

#include <float.h>

static float wide_ranging(uint64_t *seed) {
    return ldexpf(next_random_float(seed), (int)random_below(seed, 60) - 30);
}

/* A block's sums must have the same bits as the order of additions in kernel.h gives, at any
 * alignment. */
void check_integrate_blocks(cmill_context *context, uint64_t seed) {
    const integrate_kernel *kernel = pick_kernel(cmill_integrate_builds, context->features);
    for (size_t strips = 1; strips <= BLOCK_STRIPS; strips++) {
        const size_t count = strips * STRIP_SAMPLES, shift = strips % 8;
        char *narrow = allocate(shift + count * sizeof(float)),
             *wide = allocate(shift + count * sizeof(double));
        double expected[ACCUMULATORS] = {0}, sums[ACCUMULATORS];
        for (size_t first = 0; first < count; first += STRIP_SAMPLES) {
            double strip[ACCUMULATORS] = {0};
            for (size_t i = first; i < first + STRIP_SAMPLES; i++) {
                const float sample = wide_ranging(&seed);
                memcpy(narrow + shift + i * sizeof(float), &sample, sizeof(float));
                memcpy(wide + shift + i * sizeof(double), &(double){sample}, sizeof(double));
                strip[i % ACCUMULATORS] += sample;
            }
            for (size_t i = 0; i < ACCUMULATORS; i++) expected[i] += strip[i];
        }
        kernel->sum_f32(sums, narrow + shift, strips);
        assert_memory_equal(sums, expected, sizeof sums);
        kernel->sum_f64(sums, wide + shift, strips);
        assert_memory_equal(sums, expected, sizeof sums);
        free(narrow);
        free(wide);
    }
}

static cmill_integral integrate(cmill_context *context, cmill_rule rule, const double *y,
                                size_t count, double dx) {
    const cmill_integral_job job = {.struct_size = sizeof job, .rule = rule, .dx = dx};
    const cmill_array samples = {.struct_size = sizeof samples,
                                 .data = y,
                                 .type = CMILL_F64,
                                 .dimensions = 1,
                                 .shape = (const uint64_t[]){count}};
    cmill_integral integral = {.struct_size = sizeof integral};
    assert_ok(cmill_integrate(context, &job, &samples, NULL, NULL, &integral, NULL, &last_error));
    return integral;
}

static bool suits(cmill_rule rule, size_t count) {
    if (rule == CMILL_RULE_SIMPSON13) return count >= 3 && count % 2 == 1;
    return rule != CMILL_RULE_SIMPSON38 || (count >= 4 && count % 3 == 1);
}

/* Tries counts around each boundary of a strip, a block or a lease, so that the end samples fall on
 * both sides of it. */
void check_integrate_rules(cmill_context *context, uint64_t seed) {
    static const size_t boundaries[] = {
        7, 20, STRIP_SAMPLES, BLOCK_SAMPLES, (size_t)3 * BLOCK_SAMPLES, (size_t)4 * BLOCK_SAMPLES};
    for (size_t i = 0; i < COUNT_OF(boundaries); i++)
        for (size_t count = boundaries[i] - 6; count <= boundaries[i] + 6; count++) {
            double *y = allocate(count * sizeof *y), *magnitudes = allocate(count * sizeof *y);
            for (size_t k = 0; k < count; k++) {
                y[k] = next_random_float(&seed) / 3.0;
                magnitudes[k] = fabs(y[k]);
            }
            for (cmill_rule rule = CMILL_RULE_SIMPSON; rule <= CMILL_RULE_TRAPEZOID; rule++) {
                if (!suits(rule, count)) continue;
                const double dx = wide_ranging(&seed) + 1e-20,
                             expected = cmill_integrate_reference(rule, y, count, dx);
                const cmill_integral got = integrate(context, rule, y, count, dx);
                assert_true(fabs(got.value - expected) <=
                            1e-14 * cmill_integrate_reference(rule, magnitudes, count, fabs(dx)));
                assert_int_equal(got.samples, count);
                assert_true(got.first_nonfinite == -1);
            }
            free(y);
            free(magnitudes);
        }
}

/* Asserts that one line's running integral by Simpson's rule has the bits that the order of
 * additions in kernel.h gives. */
static void expect_running(const double *running, const double *y, const double *x, size_t count,
                           size_t width) {
    double high = 0, low = 0, strip = 0;
    for (size_t panel = 0; 2 * panel + 2 < count; panel++) {
        if (panel % STRIP_PANELS == 0) {
            const double sum = high + strip;
            low += fabs(high) >= fabs(strip) ? high - sum + strip : strip - sum + high;
            high = sum;
            strip = 0;
        }
        const size_t at = 2 * panel * width;
        const double u = y[at], v = y[at + width], w = y[at + 2 * width];
        const double a = x[at + width] - x[at], b = x[at + 2 * width] - x[at + width];
        assert_true(running[at + width] == high + low + (strip + uneven_half(u, v, w, a, b)));
        strip += uneven_panel(u, v, w, a, b);
        assert_true(running[at + 2 * width] == high + low + strip);
    }
}

void check_integrate_panels(cmill_context *context, uint64_t seed) {
    static const uint64_t shapes[][2] = {{2601, 1}, {700, 3}, {131, 7}, {37, 133}, {5, 300}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const size_t count = shapes[i][0], width = shapes[i][1], size = count * width;
        double *y = allocate(3 * size * sizeof *y), *x = y + size, *running = x + size;
        for (size_t k = 0; k < size; k++) {
            y[k] = wide_ranging(&seed);
            x[k] = (k < width ? 0 : x[k - width]) + 3.1 + next_random_float(&seed);
        }
        const cmill_array samples = {.struct_size = sizeof samples,
                                     .data = y,
                                     .type = CMILL_F64,
                                     .dimensions = 2,
                                     .shape = shapes[i]};
        const cmill_array x_values = {.struct_size = sizeof x_values,
                                      .data = x,
                                      .type = CMILL_F64,
                                      .dimensions = 2,
                                      .shape = shapes[i]};
        const cmill_integral_job job = {.struct_size = sizeof job};
        const cmill_integral_buffers buffers = {.struct_size = sizeof buffers, .running = running};
        cmill_integral integral = {.struct_size = sizeof integral};
        assert_ok(cmill_integrate(context, &job, &samples, &x_values, &buffers, &integral, NULL,
                                  &last_error));
        for (size_t line = 0; line < width; line++)
            expect_running(running + line, y + line, x + line, count, width);
        assert_true(integral.first_negative_weight == -1);

        /* Add a few long steps, so that only some lanes and tiles need a centre (see panels.h). */
        for (size_t jumps = 0; jumps < 5; jumps++)
            for (size_t k = random_below(&seed, size); k < size; k += width) x[k] += 500;
        assert_ok(cmill_integrate(context, &job, &samples, &x_values, &buffers, &integral, NULL,
                                  &last_error));
        for (size_t line = 0; line < width; line++)
            expect_running(running + line, y + line, x + line, count, width);

        const size_t place = width + random_below(&seed, size - width);
        x[place] = x[place - width];
        assert_refused(
            cmill_integrate(context, &job, &samples, &x_values, NULL, &integral, NULL, &last_error),
            "repeats");
        free(y);
    }
}

void check_integrate_extremes(cmill_context *context, uint64_t seed) {
    enum { COUNT = 3 * BLOCK_SAMPLES + 2 };
    double *y = allocate(COUNT * sizeof *y);
    const size_t places[] = {0, 1, BLOCK_SAMPLES + random_below(&seed, BLOCK_SAMPLES), COUNT - 3,
                             COUNT - 2};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        /* The plain sum of these samples overflows, but their integral at a small step does not. */
        for (size_t k = 0; k < COUNT; k++) y[k] = 0x1p1023;
        assert_true(integrate(context, CMILL_RULE_SIMPSON, y, COUNT, 0x1p-1023).value == COUNT - 1);
        assert_true(integrate(context, CMILL_RULE_SIMPSON, y, COUNT, -1).value == -INFINITY);

        y[places[i]] = -INFINITY;
        cmill_integral got = integrate(context, CMILL_RULE_SIMPSON, y, COUNT, -1);
        assert_true(got.value == INFINITY);
        assert_int_equal(got.first_nonfinite, places[i]);
        y[COUNT - 1] = INFINITY;
        assert_true(isnan(integrate(context, CMILL_RULE_SIMPSON, y, COUNT, 1).value));
        for (size_t k = places[i]; k < COUNT; k++) y[k] = NAN;
        got = integrate(context, CMILL_RULE_TRAPEZOID, y, COUNT, 1);
        assert_true(isnan(got.value));
        assert_int_equal(got.first_nonfinite, places[i]);
    }
    for (size_t k = 0; k < COUNT; k++) y[k] = -DBL_TRUE_MIN;
    assert_true(integrate(context, CMILL_RULE_SIMPSON, y, COUNT, 0x1p1000).value ==
                (COUNT - 1) * -0x1p-74);
    free(y);
}
