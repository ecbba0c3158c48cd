/* The tours that need no GPU, and the files that they read. */
#include "tours.h"

#include "format/npy.h"

#include <math.h>
#include <unistd.h>

enum { TOKENS = 96, WIDTH = 8, CENTROIDS = 6, DOCUMENTS = 3, SAMPLES = 129, LINES = 200 };

static float tokens[TOKENS][WIDTH], samples[LINES][SAMPLES];
static double places[SAMPLES];
static const int64_t lengths[DOCUMENTS] = {40, 0, 56};
static cmill_error *const error = &last_error;

static void write_file(const char *path, const void *header, size_t header_size, const void *data,
                       size_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(header, 1, header_size, file) + fwrite(data, 1, size, file),
                     header_size + size);
    fclose(file);
}

static void write_npy(const char *path, cmill_type type, bool is_fortran, uint64_t rows,
                      uint64_t columns, const void *data) {
    char header[NPY_MAX_WRITTEN_HEADER];
    const size_t size = cmill_npy_format_header(header, type, is_fortran, columns ? 2 : 1,
                                                (uint64_t[]){rows, columns});
    write_file(path, header, size, data, rows * max_u64(columns, 1) * (type == CMILL_F32 ? 4 : 8));
}

void write_inputs(void) {
    uint64_t seed = test_seed();
    for (size_t i = 0; i < (size_t)TOKENS * WIDTH; i++)
        tokens[i / WIDTH][i % WIDTH] = (float)(next_random(&seed) % 201) - 100.5F;
    memset(tokens[CENTROIDS + 1], 0, sizeof *tokens); /* a build leaves it out */
    for (size_t i = 0; i < (size_t)LINES * SAMPLES; i++)
        samples[i / SAMPLES][i % SAMPLES] = (float)(next_random(&seed) % 100);
    for (size_t i = 0; i < SAMPLES; i++) places[i] = (double)(i * (i + 100));
    write_npy("tokens.npy", CMILL_F32, false, TOKENS, WIDTH, tokens);
    write_npy("fortran.npy", CMILL_F32, true, TOKENS, WIDTH, tokens);
    write_npy("centroids.npy", CMILL_F32, false, CENTROIDS, WIDTH, tokens);
    write_npy("lengths.npy", CMILL_I64, false, DOCUMENTS, 0, lengths);
    write_npy("samples.npy", CMILL_F32, false, LINES, SAMPLES, samples);
    write_npy("places.npy", CMILL_F64, false, SAMPLES, 0, places);
    write_file("samples.f32", "", 0, samples, sizeof samples);
    const char table[] = "Time;Power\n0;1,5\n1;2,5\n3;4,25\n";
    write_file("table.csv", "", 0, table, strlen(table));
    uint16_t wide[sizeof table] = {0xfeff};
    for (size_t i = 1; i < sizeof table; i++) wide[i] = (uint16_t)table[i - 1];
    write_file("utf16.csv", "", 0, wide, sizeof wide);
    const char legacy[] = "Time;St\xe4rke\n0;1,5\n1;2,5\n3;4,25\n";
    write_file("cp1252.csv", "", 0, legacy, strlen(legacy));
}

/* ---- Devices and searches ---- */

void tour_devices(cmill_context *context) {
    MUST(cmill_context_require_devices(context, error));
    cmill_device_info info = {.struct_size = sizeof info};
    MUST(cmill_device_describe(context, 0, &info, error));
    note(info.id, strlen(info.id));
    MUST(cmill_device_selftest(context, 0, error));
    MUST(cmill_device_clear_broken(context, 0, error));
    assert_false(cmill_device_is_broken(context, 0, NULL));
    assert_refused(cmill_device_mark_broken(context, 0, "a test", error), "cannot be marked");
    assert_false(cmill_context_had_fault(NULL));
    cmill_float_mode mode;
    cmill_float_mode_reset(&mode);
    cmill_float_mode_restore(&mode);
    assert_true(cmill_device_count(context) >= 1);
    const char *backend, *reason;
    for (uint32_t i = 0; cmill_backend_unavailable(context, i, &backend, &reason); i++)
        assert_true(*backend && *reason);
    assert_string_equal(cmill_version(), CMILL_VERSION);
}

void tour_webcash(cmill_context *context) {
    char prefix[128];
    memset(prefix, 'A', sizeof prefix);
    cmill_webcash_unit units[2];
    for (size_t i = 0; i < 2; i++)
        MUST(cmill_webcash_prepare(prefix, 64 * (i + 1), &units[i], error));
    const cmill_webcash_job job = {sizeof job, units, 2, .difficulty = 4, .count = 600};
    cmill_webcash_find finds[2];
    MUST(cmill_webcash_scan(context, &job, finds, NULL, error));
    for (size_t i = 0; i < 2; i++) note(finds[i].hash, sizeof finds[i].hash);
    uint8_t hash[32];
    uint32_t zeros;
    MUST(cmill_webcash_verify(prefix, sizeof prefix, hash, &zeros, error));
    note(hash, sizeof hash);
}

void tour_ergo(cmill_context *context) {
    enum { ROWS = 20, TRIES = 200 };
    const cmill_ergo_job job = {sizeof job, 1, ROWS, .target = {0x80}, .count = TRIES};
    cmill_ergo_table *table;
    MUST(cmill_ergo_table_create(context, &table, error));
    MUST(cmill_ergo_table_build(table, job.height, ROWS, NULL, error));
    uint8_t numbers[TRIES][32];
    MUST(cmill_ergo_table_read(table, 0, ROWS, *numbers, error));
    note(numbers, ROWS * sizeof *numbers);
    MUST(cmill_ergo_hits(context, table, &job, *numbers, NULL, error));
    note(numbers, sizeof numbers);
    for (size_t i = 0; i < 2; i++) {
        cmill_ergo_solution *solutions;
        size_t count;
        MUST(cmill_ergo_scan(context, i ? NULL : table, &job, &solutions, &count, NULL, error));
        note(solutions, count * sizeof *solutions);
        cmill_free(solutions);
    }
    cmill_ergo_table_destroy(table);
    MUST(cmill_ergo_verify(&job, 0, *numbers, NULL, error));
    assert_true(cmill_ergo_rows(1) > ROWS);
}

void tour_bittensor(cmill_context *context) {
    uint8_t key[32], prefix[CMILL_BITTENSOR_PREFIX_SIZE];
    MUST(cmill_bittensor_parse_key("5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY", key, error));
    MUST(cmill_bittensor_prepare(1, key, key, key, prefix, error));
    const cmill_bittensor_job job = {sizeof job, prefix, .difficulty = 100, .count = 2000};
    cmill_bittensor_find find;
    MUST(cmill_bittensor_scan(context, &job, &find, NULL, error));
    MUST(cmill_bittensor_verify(&job, find.nonce, find.seal, NULL, error));
    note(find.seal, sizeof find.seal);
}

/* ---- Integrals ---- */

static const cmill_array lines = {sizeof lines, samples, CMILL_F32, 2, (uint64_t[]){LINES, SAMPLES},
                                  NULL};
static const cmill_array line = {sizeof line, samples, CMILL_F32, 1, (uint64_t[]){SAMPLES}, NULL};
static const cmill_array uneven = {sizeof uneven,         places, CMILL_F64, 1,
                                   (uint64_t[]){SAMPLES}, NULL};
static const cmill_integral_job even_job = {sizeof even_job, .axis = -1, .dx = 1};
static const cmill_integral_job uneven_job = {sizeof uneven_job, .axis = -1};

/* An integrator does not outlive a failure, so this counts as one call. */
static cmill_status push_a_line(cmill_context *context, cmill_integral *integral) {
    const cmill_integral_job job = {sizeof job, .dx = 1};
    cmill_integrator *integrator;
    double running[SAMPLES + 1];
    uint64_t rows;
    cmill_status status = cmill_integrator_create(context, &job, 1, true, &integrator, error);
    if (status == CMILL_OK)
        status = cmill_integrator_push(integrator, &line, NULL, running, &rows, error);
    if (status == CMILL_OK) status = cmill_integrator_result(integrator, NULL, integral, error);
    cmill_integrator_destroy(integrator);
    return status;
}

/* The short call gives NaN if it has no memory, and its caller then makes the general one. */
static cmill_status integrate_a_short_line(cmill_context *context, cmill_integral *integral) {
    const cmill_short_job job = {sizeof job, SAMPLES, .y_type = CMILL_F32, .x_type = CMILL_F64};
    integral->value = cmill_integrate_short(context, &job, samples, places, NULL);
    if (!isnan(integral->value)) return CMILL_OK;
    return cmill_integrate(context, &uneven_job, &line, &uneven, NULL, integral, NULL, error);
}

void tour_arrays(cmill_context *context) {
    static double values[LINES], running[LINES][SAMPLES];
    const cmill_integral_buffers buffers = {sizeof buffers, values, .running = *running};
    cmill_integral integral = {.struct_size = sizeof integral};
    MUST(cmill_integrate(context, &even_job, &line, NULL, NULL, &integral, NULL, error));
    note(&integral.value, sizeof integral.value);
    MUST(cmill_integrate(context, &uneven_job, &line, &uneven, NULL, &integral, NULL, error));
    note(&integral.value, sizeof integral.value);
    MUST(cmill_integrate(context, &uneven_job, &lines, &uneven, &buffers, &integral, NULL, error));
    note(running, sizeof running);
    MUST(integrate_a_short_line(context, &integral));
    note(&integral.value, sizeof integral.value);
    MUST(push_a_line(context, &integral));
    note(&integral.value, sizeof integral.value);
}

void tour_sample_files(cmill_context *context) {
    const size_t size = sizeof(cmill_integral_files);
    const cmill_integral_files cases[] = {
        {size, "samples.f32", .map = false},
        {size, "samples.f32", .map = true},
        {size, "table.csv", .y_columns = (const char *[]){"Power"}, 1, "Time"},
        {size, "table.csv", .y_columns = (const char *[]){"all"}, 1, "Time",
         .running_csv = "running.csv", .plot = "plot.svg"},
        {size, "utf16.csv", .y_columns = (const char *[]){"Power"}, 1},
        {size, "cp1252.csv", .y_columns = (const char *[]){"ST\xe4RKE"}, 1},
        {size, "cp1252.csv", .y_columns = (const char *[]){"2"}, 1, .encoding = "cp1251"},
        {size, "samples.npy", "places.npy", .values = "values.npy", .running = "running.npy"},
    };
    for (const cmill_integral_files *files = cases; files < cases + COUNT_OF(cases); files++) {
        const cmill_integral_job *job = files->x || files->x_column ? &uneven_job : &even_job;
        cmill_integral integral = {.struct_size = sizeof integral};
        cmill_integral_results *results;
        MUST(cmill_integrate_file(context, job, files, &results, &integral, NULL, error));
        note(results->values, sizeof *results->values);
        cmill_free(results);
    }
    note_file("running.csv");
    note_file("plot.svg");
    note_file("values.npy");
    note_file("running.npy");
}

void tour_quin(cmill_context *context) {
    cmill_quin_job job = {sizeof job, cmill_quin_hash("id", 2), 8, 1, CMILL_QUIN_TRAPEZOID};
    cmill_quin record;
    MUST(cmill_quin_pack_job(&job, &record, error));
    MUST(cmill_quin_run(context, &record, "samples.f32", 0, NULL, error));
    MUST(cmill_quin_extract_job(&record, &job, error));
    cmill_quin_pack_result(&record, cmill_quin_extract_result(&record));
    assert_int_equal(cmill_quin_check_parity(&record), CMILL_QUIN_PARITY_FIVE);
    note(&record, sizeof record);
}

/* ---- PLAID ---- */

static const cmill_matrix vectors = {sizeof vectors, tokens, TOKENS, .columns = WIDTH};
static const cmill_plaid_tokens documents = {sizeof documents, &vectors, .lengths = lengths,
                                             DOCUMENTS, .normalize = true};
static const cmill_plaid_recipe recipe = {sizeof recipe, CENTROIDS, .rounds = 2};
static const cmill_plaid_recipe classic = {sizeof classic, CENTROIDS, .rounds = 2, .classic = true};

void tour_assignment(cmill_context *context) {
    cmill_plaid_codebook *codebook;
    int64_t codes[TOKENS];
    float residuals[TOKENS][WIDTH];
    MUST(cmill_plaid_codebook_create(context, &vectors, &codebook, NULL, error));
    MUST(cmill_plaid_assign(codebook, &vectors, codes, *residuals, NULL, error));
    cmill_plaid_codebook_destroy(codebook);
    note(codes, sizeof codes);
    note(residuals, sizeof residuals);

    const cmill_plaid_files files = {sizeof files,
                                     (const char *[]){"tokens.npy", "fortran.npy"},
                                     2,
                                     "centroids.npy",
                                     "codes.npy",
                                     "residuals.npy"};
    MUST(cmill_plaid_assign_files(context, &files, NULL, error));
    note_file("codes.npy");
    note_file("residuals.npy");
}

void tour_index_steps(cmill_context *context) {
    cmill_plaid_centroids centroids = {.struct_size = sizeof centroids};
    MUST(cmill_plaid_kmeans(context, &documents, &recipe, &centroids, NULL, error));
    const cmill_matrix rows = {sizeof rows, centroids.rows, CENTROIDS, .columns = WIDTH};
    cmill_plaid_codebook *codebook;
    MUST(cmill_plaid_codebook_create(context, &rows, &codebook, NULL, error));
    cmill_free(centroids.rows);

    cmill_plaid_buckets buckets = {.struct_size = sizeof buckets};
    int64_t codes[TOKENS];
    uint8_t packed[TOKENS][WIDTH / 2];
    float decoded[TOKENS][WIDTH];
    MUST(cmill_plaid_calibrate(codebook, &documents, &recipe, &buckets, NULL, error));
    MUST(cmill_plaid_encode(codebook, &buckets, &documents, codes, *packed, TOKENS, NULL, error));
    MUST(cmill_plaid_decode(codebook, &buckets, codes, *packed, TOKENS, *decoded, NULL, error));
    cmill_plaid_codebook_destroy(codebook);
    note(decoded, sizeof decoded);
}

void tour_pruning(cmill_context *context) {
    enum { MANY = 2100, ENCODED = 8 };
    const cmill_matrix overlapping = {sizeof overlapping, samples, MANY, WIDTH,
                                      .row_stride = sizeof(float)};
    const cmill_plaid_tokens many = {sizeof many, &overlapping, .normalize = true};
    const cmill_plaid_recipe one_round = {sizeof one_round, MANY, .rounds = 1};
    cmill_plaid_centroids centroids = {.struct_size = sizeof centroids};
    MUST(cmill_plaid_kmeans(context, &many, &one_round, &centroids, NULL, error));

    const cmill_matrix rows = {sizeof rows, centroids.rows, MANY, .columns = WIDTH};
    const cmill_matrix few = {sizeof few, centroids.rows, ENCODED, .columns = WIDTH};
    const cmill_plaid_buckets buckets = {sizeof buckets, .nbits = 1};
    cmill_plaid_codebook *codebook;
    int64_t codes[ENCODED];
    uint8_t packed[ENCODED];
    MUST(cmill_plaid_codebook_create(context, &rows, &codebook, NULL, error));
    MUST(cmill_plaid_encode_fast(codebook, &buckets,
                                 &(cmill_plaid_tokens){sizeof many, .vectors = &few}, codes, packed,
                                 ENCODED, NULL, error));
    cmill_plaid_codebook_destroy(codebook);
    cmill_free(centroids.rows);
    note(codes, sizeof codes);
}

void tour_index(cmill_context *context) {
    const cmill_plaid_tokens in_files = {sizeof in_files,
                                         .vector_files = (const char *[]){"fortran.npy"},
                                         1,
                                         .length_files = (const char *[]){"lengths.npy"},
                                         1,
                                         true,
                                         {0}};
    for (uint32_t i = 0; i < 2; i++) {
        MUST(cmill_plaid_index_build(context, i ? &in_files : &documents, i ? &recipe : &classic,
                                     "index", CMILL_PLAID_REPLACE, NULL, NULL, error));
        cmill_plaid_index *index;
        MUST(cmill_plaid_index_open(context, "index", i * CMILL_PLAID_MAP, &index, NULL, error));
        cmill_plaid_index_info info = {.struct_size = sizeof info};
        MUST(cmill_plaid_index_describe(index, &info, error));
        note(&info, sizeof info);
        cmill_plaid_results results = {.struct_size = sizeof results};
        const cmill_plaid_search_options subset = {
            .struct_size = sizeof subset, .subset = (const int64_t[]){0, 1}, .subset_count = 2};
        MUST(
            cmill_plaid_index_search(index, &documents, i ? &subset : NULL, &results, NULL, error));
        note(results.hits, results.queries * results.hits_per_query * sizeof *results.hits);
        cmill_free(results.hits);
        cmill_plaid_index_destroy(index);
    }
}

/* ---- What goes through a temporary file ---- */

/* Columns of a Fortran-order array, which the pipe holds whole. */
static cmill_status integrate_a_pipe(cmill_context *context, cmill_integral *integral) {
    char header[NPY_MAX_WRITTEN_HEADER], path[32];
    const size_t size =
        cmill_npy_format_header(header, CMILL_F32, true, 2, (uint64_t[]){TOKENS, WIDTH});
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], header, size), size);
    assert_int_equal(write(ends[1], tokens, sizeof tokens), sizeof tokens);
    close(ends[1]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    const cmill_integral_files files = {sizeof files, path, .y_columns = (const char *[]){"2"}, 1};
    const cmill_status status =
        cmill_integrate_file(context, &even_job, &files, NULL, integral, NULL, error);
    close(ends[0]);
    return status;
}

void tour_spills(cmill_context *context) {
    cmill_integral integral = {.struct_size = sizeof integral};
    MUST(integrate_a_pipe(context, &integral));
    note(&integral.value, sizeof integral.value);

    const cmill_options options = {sizeof options, "cpu", .memory = 3 * MIB, .threads = 1};
    cmill_context *tight;
    MUST(cmill_context_create(&options, &tight, error));
    const cmill_matrix wide = {sizeof wide, samples, 5000, 128, .row_stride = sizeof(float)};
    const cmill_plaid_tokens overlapping = {sizeof overlapping, &wide, .normalize = true};
    const cmill_plaid_recipe one_round = {sizeof one_round, 19, .rounds = 1, .classic = true};
    cmill_plaid_centroids centroids = {.struct_size = sizeof centroids};
    MUST(cmill_plaid_kmeans(tight, &overlapping, &one_round, &centroids, NULL, error));
    note(centroids.rows, centroids.count * centroids.width * sizeof(float));
    cmill_free(centroids.rows);
    cmill_context_destroy(tight);
}
