/* Runs each kind of test job through the public API, and compares a device's results with the
 * CPU's. */
#include "jobs.h"

#include "base/error.h"

void hide_runtimes_but(const char *backend) {
    setenv("CHECKMILL_WGPU_LIBRARY", "/nonexistent", 1);
    if (strcmp(backend, "opencl") != 0) setenv("OCL_ICD_VENDORS", "/nonexistent", 1);
    if (strcmp(backend, "cuda") != 0) setenv("CUDA_VISIBLE_DEVICES", "", 1);
}

static void *make_room(outcome *result, size_t size) {
    result->size = size;
    result->bytes = allocate(size + 1);
    return result->bytes;
}

cmill_status webcash_job(cmill_context *context, const test_job *job, outcome *result) {
    uint64_t seed = job->seed;
    cmill_webcash_unit *units = allocate(job->units * sizeof *units);
    random_bytes(units, job->units * sizeof *units, &seed);
    for (size_t i = 0; i < job->units; i++) {
        units[i].prefix_size = i % 16 == 1 ? (uint64_t)1 << 40 : 448;
        if (job->given_units) units[i] = job->given_units[i];
    }
    const cmill_webcash_job scan = {sizeof scan,     units,      job->units,
                                    job->difficulty, job->start, job->count};
    cmill_webcash_find *finds = allocate(job->units * sizeof *finds);
    const cmill_status status =
        cmill_webcash_scan(context, &scan, finds, &result->run, &last_error);
    const size_t unpadded = offsetof(cmill_webcash_find, found) + sizeof finds->found;
    char *bytes = make_room(result, job->units * unpadded);
    for (size_t i = 0; i < job->units; i++) memcpy(bytes + i * unpadded, &finds[i], unpadded);
    free(units);
    free(finds);
    return status;
}

cmill_ergo_job ergo_job_of(const test_job *job) {
    uint64_t seed = job->seed;
    cmill_ergo_job scan = {sizeof scan, (uint32_t)next_random(&seed), job->rows,
                           .start = job->start, .count = job->count};
    random_bytes(scan.msg, sizeof scan.msg, &seed);
    const uint64_t top = UINT64_MAX / max_u64(job->difficulty, 1);
    for (size_t i = 0; i < 8; i++) scan.target[i] = (uint8_t)(top >> (56 - 8 * i));
    return scan;
}

cmill_status ergo_scan_job(cmill_context *context, const test_job *job, outcome *result) {
    const cmill_ergo_job scan = ergo_job_of(job);
    cmill_ergo_solution *solutions;
    size_t count;
    const cmill_status status =
        cmill_ergo_scan(context, NULL, &scan, &solutions, &count, &result->run, &last_error);
    make_room(result, count * sizeof *solutions);
    if (count) memcpy(result->bytes, solutions, result->size);
    cmill_free(solutions);
    return status;
}

cmill_status ergo_hits_job(cmill_context *context, const test_job *job, outcome *result) {
    const cmill_ergo_job scan = ergo_job_of(job);
    return cmill_ergo_hits(context, NULL, &scan, make_room(result, 32 * job->count), &result->run,
                           &last_error);
}

cmill_status ergo_rows_job(cmill_context *context, const test_job *job, outcome *result) {
    const uint64_t count = job->rows - job->start;
    uint8_t *rows = make_room(result, 32 * count);
    cmill_ergo_table *table;
    TRY(cmill_ergo_table_create(context, &table, &last_error));
    cmill_status status = cmill_ergo_table_build(table, ergo_job_of(job).height, job->rows,
                                                 &result->run, &last_error);
    if (status == CMILL_OK)
        status = cmill_ergo_table_read(table, job->start, count, rows, &last_error);
    cmill_ergo_table_destroy(table);
    return status;
}

cmill_status bittensor_job(cmill_context *context, const test_job *job, outcome *result) {
    uint64_t seed = job->seed;
    uint8_t key[32], prefix[CMILL_BITTENSOR_PREFIX_SIZE];
    random_bytes(key, sizeof key, &seed);
    assert_ok(cmill_bittensor_prepare(7, key, key, key, prefix, &last_error));
    const cmill_bittensor_job scan = {sizeof scan, prefix, job->difficulty, job->start, job->count};
    cmill_bittensor_find *find = make_room(result, sizeof *find);
    result->size = offsetof(cmill_bittensor_find, found) + sizeof find->found;
    return cmill_bittensor_scan(context, &scan, find, &result->run, &last_error);
}

cmill_status integrate_job(cmill_context *context, const test_job *job, outcome *result) {
    uint64_t seed = job->seed;
    const size_t width = max_u64(job->width, 1);
    float *samples = make_matrix(job->make_row, job->count, width, &seed);
    /* No rule's weight is below 1/3. */
    for (size_t i = 0; i < job->count; i++)
        result->tolerance += 1e-6 / 3 * fabs((double)samples[i * width]);
    const cmill_integral_job integral = {sizeof integral, job->rule, .dx = 1};
    const cmill_array y = {sizeof y,
                           samples,
                           CMILL_F32,
                           1,
                           (const uint64_t[]){job->count},
                           (const int64_t[]){(int64_t)(width * sizeof *samples)}};
    result->integral.struct_size = sizeof result->integral;
    const cmill_status status = cmill_integrate(context, &integral, &y, NULL, NULL,
                                                &result->integral, &result->run, &last_error);
    free(samples);
    return status;
}

static cmill_status assign(cmill_context *context, const test_job *job, const void *x,
                           const float *c, outcome *result) {
    const size_t residuals_size = job->skips_residuals ? 0 : job->count * job->width * sizeof *c;
    int64_t *codes = make_room(result, job->count * sizeof *codes + residuals_size);
    const cmill_matrix vectors = {sizeof vectors, x, job->count, .columns = job->width,
                                  .type = job->has_half_rows ? CMILL_F16 : CMILL_F32};
    const cmill_matrix centroids = {sizeof centroids, c, job->rows, .columns = job->width};
    cmill_plaid_codebook *codebook;
    TRY(cmill_plaid_codebook_create(context, &centroids, &codebook, NULL, &last_error));
    const cmill_status status = cmill_plaid_assign(
        codebook, &vectors, codes, job->skips_residuals ? NULL : (void *)(codes + job->count),
        &result->run, &last_error);
    cmill_plaid_codebook_destroy(codebook);
    return status;
}

cmill_status assign_job(cmill_context *context, const test_job *job, outcome *result) {
    if (job->problem)
        return assign(context, job, job->problem->row, job->problem->centroids, result);
    uint64_t seed = job->seed;
    void *x = job->has_half_rows
                  ? (void *)make_halves(job->count, job->width, &seed)
                  : (void *)make_matrix(job->make_row, job->count, job->width, &seed);
    float *c = make_matrix(job->make_centroid, job->rows, job->width, &seed);
    const cmill_status status = assign(context, job, x, c, result);
    free(x);
    free(c);
    return status;
}

/* Rounds toward zero, and gives 0 for what would be subnormal. The value is at most 1 in size. */
static uint16_t cut_to_half(float value) {
    int exponent;
    const float fraction = frexpf(fabsf(value), &exponent);
    if (fraction == 0 || exponent < -13) return 0;
    return (uint16_t)((value < 0) << 15 | (((exponent + 13) << 10) + (int)(fraction * 2048)));
}

static void scale_to_unit_length(float *rows, size_t count, size_t width) {
    for (float *row = rows; row < rows + count * width; row += width) {
        double square = 0;
        for (size_t i = 0; i < width; i++) square += (double)row[i] * row[i];
        for (size_t i = 0; i < width; i++)
            row[i] = square > 0 ? (float)(row[i] / sqrt(square)) : (float)(i == 0);
    }
}

/* The caller frees the matrix's data. */
static cmill_matrix make_unit_vectors(const test_job *job, uint64_t *seed) {
    const size_t width = job->width;
    float *x = make_matrix(job->make_row, job->count, width, seed);
    scale_to_unit_length(x, job->count, width);
    if (!job->has_half_rows)
        return (cmill_matrix){sizeof(cmill_matrix), x, job->count, .columns = width};
    uint16_t *halves = allocate(job->count * width * sizeof *halves);
    for (size_t i = 0; i < job->count * width; i++) halves[i] = cut_to_half(x[i]);
    free(x);
    return (cmill_matrix){sizeof(cmill_matrix), halves, job->count, width, .type = CMILL_F16};
}

cmill_status kmeans_job(cmill_context *context, const test_job *job, outcome *result) {
    uint64_t seed = job->seed;
    const cmill_matrix vectors = make_unit_vectors(job, &seed);
    const cmill_plaid_tokens tokens = {sizeof tokens, .vectors = &vectors};
    const cmill_plaid_recipe recipe = {sizeof recipe, job->rows, job->seed, .rounds = 3,
                                       .classic = !job->prunes};
    cmill_plaid_centroids centroids = {.struct_size = sizeof centroids};
    const cmill_status status =
        cmill_plaid_kmeans(context, &tokens, &recipe, &centroids, &result->run, &last_error);
    const size_t size = centroids.count * centroids.width * sizeof(float);
    if (status == CMILL_OK) memcpy(make_room(result, size), centroids.rows, size);
    cmill_free(centroids.rows);
    free((void *)vectors.data);
    return status;
}

/* The cutoffs are spread over most of the residuals' range, and one of them is 0. */
static cmill_plaid_buckets make_buckets(uint32_t nbits) {
    cmill_plaid_buckets buckets = {sizeof buckets, .nbits = nbits};
    const int half = 1 << (nbits - 1);
    for (int i = 0; i + 1 < 2 * half; i++) buckets.cutoffs[i] = (float)(i + 1 - half) / (float)half;
    return buckets;
}

cmill_status encode_job(cmill_context *context, const test_job *job, outcome *result) {
    uint64_t seed = job->seed;
    const cmill_matrix vectors = make_unit_vectors(job, &seed);
    float *c = make_matrix(job->make_centroid, job->rows, job->width, &seed);
    if (job->prunes) scale_to_unit_length(c, job->rows, job->width);
    const cmill_matrix centroids = {sizeof centroids, c, job->rows, .columns = job->width};
    const cmill_plaid_tokens tokens = {sizeof tokens, .vectors = &vectors};
    const cmill_plaid_buckets buckets = make_buckets(job->nbits);
    int64_t *codes = make_room(result, job->count * (sizeof *codes + job->width * job->nbits / 8));
    cmill_plaid_codebook *codebook;
    cmill_status status =
        cmill_plaid_codebook_create(context, &centroids, &codebook, NULL, &last_error);
    uint8_t *packed = (void *)(codes + job->count);
    if (status == CMILL_OK && job->prunes)
        status = cmill_plaid_encode_fast(codebook, &buckets, &tokens, codes, packed, job->count,
                                         &result->run, &last_error);
    else if (status == CMILL_OK)
        status = cmill_plaid_encode(codebook, &buckets, &tokens, codes, packed, job->count,
                                    &result->run, &last_error);
    cmill_plaid_codebook_destroy(codebook);
    free(c);
    free((void *)vectors.data);
    return status;
}

cmill_status run_job(cmill_context *context, const test_job *job, outcome *result) {
    result->run.struct_size = sizeof result->run;
    return job->run(context, job, result);
}

void assert_as_on_cpu(const test_job *job, outcome *result) {
    cmill_context *cpu = make_context(1, 0);
    outcome expected = {0};
    assert_ok(run_job(cpu, job, &expected));
    cmill_context_destroy(cpu);
    assert_int_equal(result->size, expected.size);
    assert_true(expected.size == 0 || memcmp(result->bytes, expected.bytes, expected.size) == 0);
    const double value = result->integral.value, wanted = expected.integral.value;
    assert_true(isfinite(wanted) ? fabs(value - wanted) <= expected.tolerance || value == wanted
                : isnan(wanted)  ? isnan(value)
                                 : value == wanted);
    assert_int_equal(result->integral.first_nonfinite, expected.integral.first_nonfinite);
    free(expected.bytes);
    free(result->bytes);
}

cmill_run assert_job_right(cmill_context *context, const test_job *job) {
    outcome result = {0};
    assert_ok(run_job(context, job, &result));
    assert_as_on_cpu(job, &result);
    return result.run;
}
