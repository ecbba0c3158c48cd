/* Results do not depend on the caller's floating-point mode, and the caller keeps that mode. */
#include "os/thread.h"
#include "support.h"

#include <fenv.h>
#include <float.h>
#include <unistd.h>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

enum { SAMPLES = 300001, ROWS = 600, CENTROIDS = 200, WIDTH = 24 };
enum { ROUNDS_UP = 1, ROUNDS_DOWN = 2, FLUSHES = 4 };

static float samples[SAMPLES], rows[ROWS][WIDTH], tiny_rows[ROWS][WIDTH];

static void set_mode(unsigned mode) {
    cmill_float_mode_reset(NULL);
    if (mode & ROUNDS_UP) fesetround(FE_UPWARD);
    if (mode & ROUNDS_DOWN) fesetround(FE_DOWNWARD);
    if (!(mode & FLUSHES)) return;
#ifdef __SSE__
    _mm_setcsr(_mm_getcsr() | 0x8040); /* flush-to-zero, and denormals-are-zero */
#else
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | 1U << 24));
#endif
}

/* Returns the floating-point mode that is in force, as the results of arithmetic show it. */
static unsigned observed_mode(void) {
    const volatile float one = 1, little = 0x1p-40F, smallest = FLT_MIN;
    const volatile float subnormal = smallest / 2;
    return (one + little > 1 ? ROUNDS_UP : 0) | (one - little < 1 ? ROUNDS_DOWN : 0) |
           (subnormal == 0 ? FLUSHES : 0);
}

typedef struct {
    unsigned mode, reports, warnings;
    cmill_context *context;
    cmill_run run;
} caller;

static bool check_progress(const cmill_progress *progress, void *state) {
    (void)progress;
    caller *self = state;
    self->reports++;
    assert_int_equal(observed_mode(), self->mode);
    return true;
}

static void check_warning(const char *message, void *state) {
    (void)message;
    caller *self = state;
    self->warnings++;
    assert_int_equal(observed_mode(), self->mode);
}

/* Runs a job in each mode, with a new context whose threads start under that mode. The job gives a
 * hash of its results. Returns how many warnings each run had. */
static unsigned compare_modes(uint64_t (*job)(caller *self)) {
    static const unsigned modes[] = {0, FLUSHES, ROUNDS_UP, ROUNDS_DOWN | FLUSHES};
    uint64_t expected = 0;
    caller self;
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        self =
            (caller){modes[i], .run = {sizeof self.run, .progress = check_progress, .user = &self}};
        const cmill_options options = {sizeof options, .devices = "cpu", .threads = 3,
                                       .warn = check_warning, .warn_user = &self};
        set_mode(modes[i]);
        assert_ok(cmill_context_create(&options, &self.context, &last_error));
        const uint64_t hash = job(&self);
        cmill_context_destroy(self.context);
        assert_int_equal(observed_mode(), modes[i]);
        set_mode(0);
        if (i == 0) expected = hash;
        assert_int_equal(hash, expected);
        assert_true(self.reports > 0);
    }
    return self.warnings;
}

static uint64_t hash_integral(uint64_t hash, const cmill_integral *integral) {
    return mix_bytes(hash, &integral->value, sizeof integral->value);
}

static uint64_t integrate(caller *self) {
    const cmill_array y = {sizeof y, samples, CMILL_F32, 1, (uint64_t[]){SAMPLES}, NULL};
    const cmill_integral_job job = {sizeof job, .dx = 1e-310};
    cmill_integral integral = {.struct_size = sizeof integral};
    assert_ok(cmill_integrate(self->context, &(cmill_integral_job){sizeof job, .dx = 0.1}, &y, NULL,
                              NULL, &integral, &self->run, &last_error));
    const uint64_t hash = hash_integral(0, &integral);

    const cmill_array pushed = {sizeof y, rows, CMILL_F32, 1, (uint64_t[]){ROWS}, NULL};
    cmill_integrator *integrator;
    assert_ok(cmill_integrator_create(self->context, &job, 1, false, &integrator, &last_error));
    assert_ok(cmill_integrator_push(integrator, &pushed, NULL, NULL, NULL, &last_error));
    assert_ok(cmill_integrator_result(integrator, NULL, &integral, &last_error));
    cmill_integrator_destroy(integrator);
    assert_refused(
        cmill_integrate(self->context, NULL, &y, NULL, NULL, &integral, NULL, &last_error), "NULL");
    assert_ok(cmill_device_selftest(self->context, 0, &last_error));
    return hash_integral(hash, &integral);
}

TEST(integrals_of_arrays_and_of_pieces) {
    assert_int_equal(compare_modes(integrate), 0);
}

static uint64_t integrate_files(caller *self) {
    static const char table[] = "t,y\ns,V\n0,0.1\n0.3,1e-320\n0.2,0.7000000000000000000001\n";
    char path[] = "float-mode-XXXXXX";
    const int file = mkstemp(path);
    assert_int_equal(write(file, table, sizeof table - 1), sizeof table - 1);
    const cmill_integral_job job = {sizeof job, .rule = CMILL_RULE_TRAPEZOID};
    const cmill_integral_files files = {sizeof files, .y = path, .x_column = "t",
                                        .y_columns = (const char *[]){"y"}, .y_column_count = 1};
    cmill_integral integral = {.struct_size = sizeof integral};
    assert_ok(cmill_integrate_file(self->context, &job, &files, NULL, &integral, &self->run,
                                   &last_error));

    assert_int_equal(pwrite(file, rows, sizeof rows, 0), sizeof rows);
    const cmill_quin_job packed = {sizeof packed, .dx = -0x3p-149F, .opcode = CMILL_QUIN_TRAPEZOID};
    cmill_quin record;
    assert_ok(cmill_quin_pack_job(&packed, &record, &last_error));
    assert_ok(cmill_quin_run(self->context, &record, path, 0, &self->run, &last_error));
    close(file);
    unlink(path);
    return hash_integral(record.metadata, &integral);
}

TEST(integrals_of_files_and_their_warnings) {
    assert_int_equal(compare_modes(integrate_files), 2); /* the units, and the order of x */
}

static uint64_t assign(caller *self) {
    static int64_t codes[ROWS];
    static float residuals[ROWS][WIDTH];
    const cmill_matrix centroids = {sizeof centroids, .data = rows, .rows = CENTROIDS,
                                    .columns = WIDTH};
    cmill_plaid_codebook *codebook;
    assert_ok(cmill_plaid_codebook_create(self->context, &centroids, &codebook, NULL, &last_error));
    uint64_t hash = 0;
    for (int is_tiny = 0; is_tiny < 2; is_tiny++) {
        const cmill_matrix vectors = {sizeof vectors, .data = is_tiny ? tiny_rows : rows,
                                      .rows = ROWS, .columns = WIDTH};
        assert_ok(
            cmill_plaid_assign(codebook, &vectors, codes, *residuals, &self->run, &last_error));
        hash = mix_bytes(mix_bytes(hash, codes, sizeof codes), residuals, sizeof residuals);
    }
    cmill_plaid_codebook_destroy(codebook);
    return hash;
}

TEST(codes_and_residuals) {
    assert_int_equal(compare_modes(assign), 0);
}

static void *observe(void *mode) {
    *(unsigned *)mode = observed_mode();
    return NULL;
}

TEST(a_thread_starts_in_the_default_mode) {
    unsigned mode = FLUSHES;
    os_thread thread;
    set_mode(ROUNDS_UP | FLUSHES);
    assert_true(cmill_thread_start(&thread, WORKER_STACK_SIZE, observe, &mode));
    assert_int_equal(observed_mode(), ROUNDS_UP | FLUSHES);
    set_mode(0);
    thread_join(thread);
    assert_int_equal(mode, 0);
}

int main(void) {
    uint64_t seed = test_seed();
    for (size_t i = 0; i < SAMPLES; i++) samples[i] = next_random_float(&seed) * 0x1p-130F;
    for (size_t row = 0; row < ROWS; row++)
        for (size_t i = 0; i < WIDTH; i++) {
            rows[row][i] = next_random_float(&seed) / 3;
            tiny_rows[row][i] = next_random_float(&seed) * 0x1p-130F;
        }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integrals_of_arrays_and_of_pieces),
        cmocka_unit_test(integrals_of_files_and_their_warnings),
        cmocka_unit_test(codes_and_residuals),
        cmocka_unit_test(a_thread_starts_in_the_default_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
