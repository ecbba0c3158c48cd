/* Builds a codebook. It reads the centroids, leaves out those that cannot win, sorts the rest into
 * groups, and quantises them for the screens. */
#include "assign/codebook.h"

#include "assign/bound.h"
#include "assign/groups.h"
#include "assign/plain_bound.h"
#include "assign/quantise.h"
#include "base/bytes.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* The search for an earlier copy of a centroid gives up after this many buckets, so colliding
     * hashes cannot make it slow. A repeat that is missed costs only time. */
    MAX_PROBES = 16,
    LOAD_BYTES = 64 * 1024,
    /* A file in Fortran order costs a read for each column, however few the rows. */
    MIN_LOAD_ROWS = 64,
    CENTROIDS_PER_POLL = 1024,
};

/* The state of a codebook that is being built. */
typedef struct {
    cmill_plaid_codebook *codebook;
    const row_source *source;
    bool borrows;     /* whether the codebook refers to the caller's centroids */
    float *copy;      /* the codebook's own centroids, unless it borrows them */
    uint32_t *hashes; /* one for each centroid */
    /* A hash table with linear probing, and two buckets for each centroid. A bucket holds a code
     * plus one, or 0 if it is empty. */
    uint32_t *seen;
    group_memory groups;
    centroid_terms *terms; /* for the entries of all groups, as is `bytes` */
    uint8_t *bytes;
    float *panels;
} codebook_build;

/* Divides the memory at `base` among the codebook's arrays, and returns its size. With a NULL
 * `base` it only measures. */
static uint64_t lay_out(codebook_build *build, uint8_t *base) {
    cmill_plaid_codebook *codebook = build->codebook;
    const size_t count = codebook->count, width = codebook->width;
    const size_t groups = cmill_max_groups(count), entries = count + groups * (CENTROID_GRAIN - 1);
    carver memory = {base, 0};
    build->copy = carve(&memory, build->borrows ? 0 : count * width * sizeof(float));
    codebook->norms = carve(&memory, count * sizeof(double));
    codebook->codes = carve(&memory, count * sizeof(uint32_t));
    codebook->plain_radii = carve(&memory, max_u64(count, FEW_CENTROIDS) * sizeof(float));
    build->panels =
        carve(&memory,
              count <= FEW_CENTROIDS ? round_up(count, MAX_TILE_ROWS) * width * sizeof(float) : 0);
    build->terms = carve(&memory, entries * sizeof(centroid_terms));
    build->bytes = carve(&memory, entries * padded_width(width));
    build->groups.codes = carve(&memory, entries * sizeof(uint32_t));
    build->groups.frames = carve(&memory, (groups + 1) * group_frame_size(width) * sizeof(float));
    build->groups.labels = carve(&memory, count);
    build->groups.sums = carve(&memory, width * sizeof(double));
    build->hashes = carve(&memory, count * sizeof(uint32_t));
    build->seen = carve(&memory, 2 * count * sizeof(uint32_t));
    return memory.size;
}

cmill_status cmill_codebook_check_shape(const row_source *centroids, cmill_error *error) {
    if (centroids->rows == 0)
        return FAIL_INPUT(error, PATH_FORMAT " has no rows; give at least one centroid",
                          centroids->name);
    if (centroids->rows > CMILL_PLAID_MAX_CENTROIDS)
        return FAIL_INPUT(error, PATH_FORMAT " has %" PRIu64 " rows; give at most %d centroids",
                          centroids->name, centroids->rows, CMILL_PLAID_MAX_CENTROIDS);
    if (centroids->columns == 0 || centroids->columns > CMILL_PLAID_MAX_WIDTH)
        return FAIL_INPUT(error, PATH_FORMAT " has width %" PRIu64 "; give a width of 1 to %d",
                          centroids->name, centroids->columns, CMILL_PLAID_MAX_WIDTH);
    return CMILL_OK;
}

uint64_t cmill_codebook_size(const row_source *centroids) {
    cmill_plaid_codebook shape = {.count = centroids->rows, .width = centroids->columns};
    return lay_out(&(codebook_build){.codebook = &shape}, NULL);
}

static size_t rows_per_load(const row_source *centroids) {
    return max_u64(divide_up(LOAD_BYTES / sizeof(float), centroids->columns),
                   min_u64(MIN_LOAD_ROWS, centroids->rows));
}

uint64_t cmill_codebook_scratch_size(const row_source *centroids) {
    return round_up(max_u64(rows_per_load(centroids) * centroids->staging_row_size,
                            padded_width(centroids->columns) * sizeof(float)),
                    CACHE_LINE);
}

static uint32_t hash_of(const float *centroid, size_t width) {
    uint64_t hash = 0;
    for (size_t i = 0; i < width; i += 2) {
        const uint64_t word = i + 1 < width ? load_le64(centroid + i) : load_le32(centroid + i);
        hash = ror64((hash ^ word) * 0x9e3779b97f4a7c15, 32);
    }
    return (uint32_t)next_random(&hash);
}

/* Reads a range of the centroids, and computes their norms and hashes. */
static cmill_status load_lease(const void *state, work_lease *lease) {
    const codebook_build *build = state;
    const cmill_plaid_codebook *codebook = build->codebook;
    const size_t width = codebook->width, end = lease->first + lease->count;
    const size_t step = rows_per_load(build->source);
    for (size_t first = lease->first; first < end; first += step) {
        const size_t count = min_u64(step, end - first);
        if (!build->borrows)
            TRY(cmill_row_source_read(build->source, first, count, build->copy + first * width,
                                      lease->scratch, lease->error));
        for (size_t code = first; code < first + count; code++) {
            const float *centroid = codebook->centroids + code * width;
            codebook->norms[code] = sqrt(codebook->kernel->dot(centroid, centroid, width));
            build->hashes[code] = hash_of(centroid, width);
        }
    }
    return CMILL_OK;
}

/* Returns whether a centroid has the same bytes as an earlier one. If not, it is added to the hash
 * table. */
static bool repeats_earlier(const codebook_build *build, size_t code) {
    const cmill_plaid_codebook *codebook = build->codebook;
    const size_t width = codebook->width;
    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        uint32_t *bucket = &build->seen[(build->hashes[code] + probe) % (2 * codebook->count)];
        if (*bucket == 0) {
            *bucket = (uint32_t)code + 1;
            return false;
        }
        const size_t earlier = *bucket - 1;
        if (build->hashes[earlier] == build->hashes[code] &&
            memcmp(codebook->centroids + earlier * width, codebook->centroids + code * width,
                   width * sizeof(float)) == 0)
            return true;
    }
    return false;
}

/* Lists the centroids that can win as the codebook's entries, and chooses its scale. */
static cmill_status fill_entries(api_call *call, const codebook_build *build) {
    cmill_plaid_codebook *codebook = build->codebook;
    size_t entries = 0;
    double longest = 0;
    cmill_call_begin_stage(call, "finding repeated centroids", "centroids", codebook->count);
    for (size_t code = 0; code < codebook->count; code++) {
        if ((code + 1) % CENTROIDS_PER_POLL == 0) TRY(cmill_call_report(call, code));
        if (!isfinite(codebook->norms[code]) || repeats_earlier(build, code)) continue;
        codebook->codes[entries++] = (uint32_t)code;
        longest = fmax(longest, codebook->norms[code]);
    }
    codebook->entry_count = entries;
    codebook->scale =
        longest > 0 ? (float)fmin(ldexp(1, CENTROID_EXPONENT - ilogb(longest)), 0x1p126) : 1;
    return CMILL_OK;
}

/* Gives each group its part of the terms and the bytes. Returns the number of entries in all groups
 * together, including their padding. */
static size_t place_groups(const codebook_build *build) {
    cmill_plaid_codebook *codebook = build->codebook;
    size_t entries = 0;
    for (size_t i = 0; i < codebook->group_count; i++) {
        codebook->groups[i].terms = build->terms + entries;
        codebook->groups[i].bytes = build->bytes + entries * padded_width(codebook->screened_width);
        entries += codebook->groups[i].entry_count;
    }
    return entries;
}

/* Computes an entry's radius in the bound of plain_bound.h, which needs its distance from the
 * codebook's centre. With a single group, `centred_norm` already is that distance. With several it
 * is ignored. */
static void set_plain_radius(const cmill_plaid_codebook *codebook, size_t entry,
                             double centred_norm, float *scratch) {
    const uint32_t code = codebook->codes[entry];
    if (codebook->group_count > 1) {
        centre_centroid(scratch, codebook, code, codebook->centre, codebook->width);
        centred_norm = sqrt(codebook->kernel->dot(scratch, scratch, codebook->width));
    }
    codebook->plain_radii[entry] = plain_centroid_radius(
        codebook->scale, codebook->scale * codebook->norms[code], centred_norm, codebook->width);
}

/* Quantises a range of the entries of all groups, counted one group after another. It also sets the
 * plain radii of the codebook's entries that have the same numbers. */
static cmill_status quantise_lease(const void *state, work_lease *lease) {
    const cmill_plaid_codebook *codebook = ((const codebook_build *)state)->codebook;
    const centroid_group *group = codebook->groups;
    for (size_t i = lease->first, entry = i; i < lease->first + lease->count; i++, entry++) {
        for (; entry >= group->entry_count; group++) entry -= group->entry_count;
        const double centred_norm = cmill_quantise_entry(codebook, group, entry, lease->scratch);
        if (i < codebook->entry_count) set_plain_radius(codebook, i, centred_norm, lease->scratch);
    }
    return CMILL_OK;
}

/* Writes the centred entries in the layout that screen_few reads. */
static void fill_panels(const codebook_build *build) {
    cmill_plaid_codebook *codebook = build->codebook;
    const size_t width = codebook->width, lanes = codebook->kernel->tile_rows;
    codebook->panels = build->panels;
    for (size_t entry = 0; entry < round_up(codebook->entry_count, lanes); entry++) {
        const size_t source = min_u64(entry, codebook->entry_count - 1);
        const float *centroid = centroid_of(codebook, codebook->codes[source]);
        float *to = codebook->panels + entry / lanes * lanes * width + entry % lanes;
        for (size_t i = 0; i < width; i++)
            to[i * lanes] = codebook->scale * centroid[i] - codebook->centre[i];
        codebook->plain_radii[entry] = codebook->plain_radii[source];
    }
}

static cmill_status fill_codebook(api_call *call, codebook_build *build) {
    cmill_plaid_codebook *codebook = build->codebook;
    const uint64_t size = lay_out(build, NULL);
    codebook->budgeted = build->borrows ? 0 : size;
    work_stage stage = {.name = "reading centroids",
                        .unit = "centroids",
                        .job_count = 1,
                        .length = codebook->count,
                        .grain = rows_per_load(build->source),
                        .scratch_size = cmill_codebook_scratch_size(build->source),
                        .shared_size = codebook->budgeted,
                        .state = build,
                        .work = load_lease};
    TRY(cmill_require_budget(call->context, stage_min_memory(&stage), call->error));
    TRY(cmill_pages_reserve(&codebook->memory, size, "the codebook", call->error));
    lay_out(build, codebook->memory.data);
    codebook->centroids = build->borrows ? build->source->matrix.data : build->copy;
    TRY(cmill_stage_run(call, &stage));

    TRY(fill_entries(call, build));
    if (codebook->entry_count == 0) return CMILL_OK;
    TRY(cmill_groups_form(call, codebook, &build->groups));
    stage.name = "preparing centroids";
    stage.length = place_groups(build);
    stage.work = quantise_lease;
    /* The stage above has counted each centroid as done, so this one must not count it again. */
    api_call nested;
    cmill_call_begin_nested(&nested, call);
    const cmill_status status = cmill_call_end_nested(&nested, cmill_stage_run(&nested, &stage));
    for (size_t entry = 0; entry < codebook->entry_count; entry++)
        codebook->largest_radius = fmaxf(codebook->largest_radius, codebook->plain_radii[entry]);
    if (codebook->count <= FEW_CENTROIDS && codebook->group_count == 1) fill_panels(build);
    return status;
}

static cmill_status make_codebook(api_call *call, codebook_build *build, size_t screened,
                                  cmill_plaid_codebook **codebook) {
    const row_source *centroids = build->source;
    *codebook = malloc(sizeof **codebook);
    gpu_copies *copies = cmill_copies_create();
    if (!*codebook || !copies) {
        free(*codebook);
        cmill_copies_destroy(copies);
        *codebook = NULL;
        return FAIL_MEMORY(call->error, "a codebook");
    }
    **codebook =
        (cmill_plaid_codebook){.context = call->context,
                               .kernel = pick_kernel(cmill_assign_builds, call->context->features),
                               .count = centroids->rows,
                               .width = centroids->columns,
                               .screened_width = screened,
                               .copies = copies};
    build->codebook = *codebook;
    const cmill_status status = fill_codebook(call, build);
    if (status != CMILL_OK) {
        cmill_plaid_codebook_destroy(*codebook);
        *codebook = NULL;
    }
    return status;
}

cmill_status cmill_codebook_build(api_call *call, const row_source *centroids,
                                  cmill_plaid_codebook **codebook) {
    return make_codebook(call, &(codebook_build){.source = centroids}, centroids->columns,
                         codebook);
}

cmill_status cmill_codebook_borrow(api_call *call, const float *centroids, size_t count,
                                   size_t width, bool ends_in_bias,
                                   cmill_plaid_codebook **codebook) {
    const row_source source = {.rows = count, .columns = width, .matrix.data = centroids};
    return make_codebook(call, &(codebook_build){.source = &source, .borrows = true},
                         ends_in_bias ? width - 1 : width, codebook);
}

static cmill_status create(api_call *call, const cmill_matrix *centroids,
                           cmill_plaid_codebook **codebook) {
    REQUIRE_POINTER(codebook, call->error);
    row_source source;
    TRY(cmill_row_source_of_matrix(&source, centroids, "centroids", call->error));
    TRY(cmill_codebook_check_shape(&source, call->error));
    TRY(cmill_context_require_devices(call->context, call->error));
    return cmill_codebook_build(call, &source, codebook);
}

cmill_status cmill_plaid_codebook_create(cmill_context *context, const cmill_matrix *centroids,
                                         cmill_plaid_codebook **codebook, cmill_run *run,
                                         cmill_error *error) {
    if (codebook) *codebook = NULL;
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error));
    return cmill_call_end(&call, create(&call, centroids, codebook));
}

void cmill_plaid_codebook_destroy(cmill_plaid_codebook *codebook) {
    if (!codebook) return;
    cmill_copies_destroy(codebook->copies);
    cmill_pages_release(&codebook->memory);
    free(codebook);
}
