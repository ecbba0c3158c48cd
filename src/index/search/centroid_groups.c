/* Groups centroids by a few rounds of spherical k-means. The products are those of the search's own
 * kernel: the centroids take the place of query tokens, and the groups' means that of rows. */
#include "index/search/centroid_groups.h"

#include "index/tokens.h"
#include "scheduler/scheduler.h"

#include <stdlib.h>

enum { ROUNDS = 3, MEANS_PER_SLICE = 256 };

typedef struct {
    const search_kernel *kernel;
    const search_corpus *corpus;
    centroid_groups *groups;
    const uint32_t *codes;
    size_t count;
    byte_block *blocks; /* the centroids, rounded */
    uint32_t *group_of; /* for each centroid in `codes` */
    float *sums;        /* a row for each group */
    uint32_t *live;     /* the groups that have members */
    uint32_t *numbers; /* for each group: first its members' count, then its place among the live */
    uint32_t *sorted;
    float *scratch;
} grouping;

static uint64_t lay_out(grouping *self, uint8_t *base, int8_t **elements) {
    const size_t width = self->corpus->width, groups = self->groups->count;
    const size_t blocks = divide_up(self->count, BYTE_BLOCK_TOKENS);
    carver memory = {base, 0};
    *elements = carve(&memory, blocks * BYTE_BLOCK_TOKENS * byte_stride(width));
    self->blocks = carve(&memory, blocks * sizeof *self->blocks);
    self->group_of = carve(&memory, self->count * sizeof(uint32_t));
    self->sorted = carve(&memory, self->count * sizeof(uint32_t));
    self->sums = carve(&memory, groups * width * sizeof(float));
    self->live = carve(&memory, groups * sizeof(uint32_t));
    self->numbers = carve(&memory, groups * sizeof(uint32_t));
    self->scratch = carve(&memory, 2 * width * sizeof(float));
    return memory.size;
}

static void round_centroids(const grouping *self, int8_t *elements) {
    const size_t width = self->corpus->width;
    for (size_t first = 0; first < self->count; first += BYTE_BLOCK_TOKENS) {
        byte_block *block = &self->blocks[first / BYTE_BLOCK_TOKENS];
        block->elements = elements + first * byte_stride(width);
        for (size_t i = first; i < min_u64(first + BYTE_BLOCK_TOKENS, self->count); i++)
            cmill_block_add_token(block, corpus_centroid(self->corpus, self->codes[i]), width,
                                  (int8_t *)self->scratch);
        self->kernel->prepare_block(block, byte_stride(width));
    }
}

/* Puts each centroid of a block in the group that it scores highest, the first among equals. */
static void assign_block(const grouping *self, size_t number) {
    const size_t stride = byte_stride(self->corpus->width);
    const byte_block *block = &self->blocks[number];
    row_scores scores[MEANS_PER_SLICE + SPARE_ROWS];
    int16_t best[BYTE_BLOCK_TOKENS];
    uint16_t group[BYTE_BLOCK_TOKENS] = {0};
    for (size_t i = 0; i < BYTE_BLOCK_TOKENS; i++) best[i] = LOWEST_SCORE;
    for (size_t first = 0; first < self->groups->count; first += MEANS_PER_SLICE) {
        const size_t taken = min_u64(MEANS_PER_SLICE, self->groups->count - first);
        self->kernel->score_rows((byte_rows){self->groups->means + first * stride, stride}, taken,
                                 block, scores);
        for (size_t row = 0; row < taken; row++) {
            for (size_t i = 0; i < BYTE_BLOCK_TOKENS; i++) {
                const int16_t score = scores[row].of_token[i];
                group[i] = score > best[i] ? (uint16_t)(first + row) : group[i];
                best[i] = (int16_t)(score > best[i] ? score : best[i]);
            }
        }
    }
    for (size_t i = 0; i < block->count; i++)
        self->group_of[number * BYTE_BLOCK_TOKENS + i] = group[i];
}

static cmill_status assign_lease(const void *state, work_lease *lease) {
    for (uint64_t i = 0; i < lease->count; i++) assign_block(state, lease->first + i);
    return CMILL_OK;
}

/* Rounds the live groups' sums, at unit length, into the means. The other groups cease to exist. */
static void store_means(const grouping *self, size_t live_count) {
    const size_t width = self->corpus->width;
    for (size_t i = 0; i < live_count; i++) {
        float *sum = self->sums + self->live[i] * width;
        const double length = cmill_row_length(sum, width);
        if (length == 0) continue;
        for (size_t k = 0; k < width; k++) sum[k] = (float)(sum[k] / length);
    }
    const chosen_rows rows = {
        .table = self->sums, .width = width, .numbers = self->live, .count = live_count};
    cmill_round_rows(self->kernel, rows, self->scratch, self->groups->means);
    self->groups->count = live_count;
}

/* The first means are centroids from evenly spaced places. */
static void start_means(const grouping *self) {
    const size_t width = self->corpus->width, groups = self->groups->count;
    for (size_t group = 0; group < groups; group++) {
        const uint32_t code = self->codes[group * self->count / groups];
        memcpy(self->sums + group * width, corpus_centroid(self->corpus, code),
               width * sizeof(float));
        self->live[group] = (uint32_t)group;
    }
    store_means(self, groups);
}

/* Moves each mean to its members, and sets the groups' starts. Empty groups are dropped, and the
 * others are numbered anew. */
static void move_means(const grouping *self) {
    const size_t width = self->corpus->width, groups = self->groups->count;
    memset(self->sums, 0, groups * width * sizeof(float));
    memset(self->numbers, 0, groups * sizeof(uint32_t));
    for (size_t i = 0; i < self->count; i++) {
        const float *centroid = corpus_centroid(self->corpus, self->codes[i]);
        float *restrict sum = self->sums + self->group_of[i] * width;
        for (size_t k = 0; k < width; k++) sum[k] += centroid[k];
        self->numbers[self->group_of[i]]++;
    }
    uint32_t *starts = self->groups->starts, live_count = 0;
    for (uint32_t group = 0; group < groups; group++) {
        if (self->numbers[group] == 0) continue;
        starts[live_count + 1] = starts[live_count] + self->numbers[group];
        self->live[live_count] = group;
        self->numbers[group] = live_count++;
    }
    for (size_t i = 0; i < self->count; i++) self->group_of[i] = self->numbers[self->group_of[i]];
    store_means(self, live_count);
}

static void sort_by_group(const grouping *self, uint32_t *codes) {
    uint32_t *next = self->numbers;
    memcpy(next, self->groups->starts, self->groups->count * sizeof *next);
    for (size_t i = 0; i < self->count; i++) self->sorted[next[self->group_of[i]]++] = codes[i];
    memcpy(codes, self->sorted, self->count * sizeof *codes);
}

static cmill_status run_rounds(api_call *call, grouping *self, uint32_t *codes) {
    start_means(self);
    const work_stage stage = {.name = "grouping centroids",
                              .unit = "blocks",
                              .job_count = 1,
                              .length = divide_up(self->count, BYTE_BLOCK_TOKENS),
                              .grain = 1,
                              .state = self,
                              .work = assign_lease};
    for (int round = 0; round < ROUNDS; round++) {
        TRY(cmill_stage_run(call, &stage));
        move_means(self);
    }
    sort_by_group(self, codes);
    return CMILL_OK;
}

cmill_status cmill_group_centroids(api_call *call, const search_kernel *kernel,
                                   const search_corpus *corpus, uint32_t *codes, size_t count,
                                   size_t max_groups, centroid_groups *groups) {
    groups->count = min_u64(min_u64(max_groups, count), UINT16_MAX);
    groups->starts = calloc(groups->count + 1, sizeof *groups->starts);
    groups->means = calloc(byte_table_size(groups->count, corpus->width), 1);
    if (!groups->starts || !groups->means) return FAIL_MEMORY(call->error, "the centroids' groups");

    grouping self = {
        .kernel = kernel, .corpus = corpus, .groups = groups, .codes = codes, .count = count};
    int8_t *elements;
    pages memory = {0};
    TRY(cmill_pages_reserve(&memory, lay_out(&self, NULL, &elements), "grouping the centroids",
                            call->error));
    lay_out(&self, memory.data, &elements);
    round_centroids(&self, elements);
    const cmill_status status = run_rounds(call, &self, codes);
    cmill_pages_release(&memory);
    return status;
}

void cmill_centroid_groups_release(centroid_groups *groups) {
    free(groups->starts);
    free(groups->means);
    *groups = (centroid_groups){0};
}
