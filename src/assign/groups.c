/* Finds clusters of near-duplicate centroids, and forms a codebook's groups from them.
 *
 * A screen's error is proportional to a centroid's distance from the centre, so it cannot tell
 * apart centroids that lie much closer to each other than to that centre. Where many lie together
 * they get a centre of their own, around which they are as easy to tell apart as any others. */
#include "assign/groups.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A sample of this size places a centre to within a sixteenth of the centroids' spread, and
     * finds most clusters that hold a sixtieth of them. Smaller clusters cost little to score
     * exactly. */
    SAMPLE = 256,
    /* A cluster is considered only if the sample has this many of its members. */
    MIN_SAMPLED = 3,
    /* A centroid of more than this many times the median length is left out of a centre, which it
     * would pull away from the rest. */
    OUTLIER_LENGTH = 8,
    /* A cluster's radius is at most its distance from the codebook's centre, divided by this. */
    TIGHTNESS = 16,
    CENTROIDS_PER_POLL = 1024,
};

/* Returns the fewest members for which a cluster is worth a group. A cluster costs every row one
 * score, and saves each row near it a score for every member. The fewer centroids there are, the
 * more rows are near it. These sizes about break even on Zen 3. */
static size_t min_members(size_t count) {
    return count <= 512 ? 6 : 8;
}

size_t cmill_max_groups(size_t count) {
    return min_u64(1 + count / min_members(count), MAX_GROUPS);
}

static size_t draw_sample(uint32_t sample[SAMPLE], const uint32_t *codes, size_t count) {
    /* Divide the codes into equal ranges and draw one from each at random. A fixed stride could
     * miss clusters whose members alternate. */
    const size_t size = min_u64(SAMPLE, count);
    uint64_t seed = 0;
    for (size_t i = 0; i < size; i++) {
        const size_t first = i * count / size, end = (i + 1) * count / size;
        sample[i] = codes[first + random_below(&seed, end - first)];
    }
    return size;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Writes the frame of the given centroids. Its centre (m in bound.h) is the scaled mean of a sample
 * of them, and its direction (u) is the unit vector towards that centre. */
static void choose_frame(float *frame, const cmill_plaid_codebook *codebook, const uint32_t *codes,
                         size_t count, double *sums) {
    const size_t width = codebook->width;
    uint32_t sample[SAMPLE];
    double norms[SAMPLE];
    const size_t size = draw_sample(sample, codes, count);
    for (size_t i = 0; i < size; i++) norms[i] = codebook->norms[sample[i]];
    qsort(norms, size, sizeof *norms, by_value);

    double members = 0;
    memset(sums, 0, width * sizeof *sums);
    for (size_t i = 0; i < size; i++) {
        if (codebook->norms[sample[i]] > (double)OUTLIER_LENGTH * norms[size / 2]) continue;
        const float *centroid = centroid_of(codebook, sample[i]);
        for (size_t k = 0; k < width; k++) sums[k] += centroid[k];
        members++;
    }
    for (size_t k = 0; k < width; k++) frame[k] = (float)(sums[k] / members * codebook->scale);
    const double length = sqrt(codebook->kernel->dot(frame, frame, codebook->screened_width));
    for (size_t k = 0; k < codebook->screened_width; k++)
        frame[width + k] = length > 0 ? (float)(frame[k] / length) : 0;
}

typedef struct {
    uint32_t anchor; /* the code of the member from which distances are measured */
    double limit;    /* the largest squared distance at which a centroid may join */
    double farthest; /* the largest squared distance of any member */
    size_t members;
    size_t core; /* how many members lie within a quarter of the radius that the limit allows */
} cluster;

/* Returns whether a cluster is large and dense enough to get a group. A piece of a line or a sheet
 * of centroids fails the second test, since few of its members are near the anchor. */
static bool deserves_group(const cluster *self, size_t min_size) {
    return self->members >= min_size && 3 * self->core >= 2 * self->members;
}

/* Returns the size from which clusters get groups. Small clusters pay only if they leave few
 * centroids unclustered, since every row is compared with those as well. */
static size_t choose_min_size(const cluster *clusters, size_t count,
                              const cmill_plaid_codebook *codebook) {
    const size_t min_size = min_members(codebook->count);
    size_t grouped = 0;
    for (size_t i = 0; i < count; i++)
        if (deserves_group(&clusters[i], min_size)) grouped += clusters[i].members;
    return 4 * grouped >= 3 * codebook->entry_count ? min_size : 2 * min_size;
}

/* Returns the squared distance between two centroids. It stops once the sum passes `limit`, and
 * then returns some number above `limit`. */
static double squared_distance(const float *a, const float *b, size_t width, double limit) {
    double sum = 0;
    for (size_t k = 0; k < width && sum <= limit; k++)
        sum += ((double)a[k] - b[k]) * ((double)a[k] - b[k]);
    return sum;
}

/* Adds a centroid to the first cluster that is near enough. Returns that cluster's number, counting
 * from 1, or 0 if there is none. */
static size_t join_cluster(cluster *clusters, size_t count, const cmill_plaid_codebook *codebook,
                           uint32_t code) {
    for (cluster *each = clusters; each < clusters + count; each++) {
        const double distance =
            squared_distance(centroid_of(codebook, code), centroid_of(codebook, each->anchor),
                             codebook->width, each->limit);
        if (distance > each->limit) continue;
        each->farthest = fmax(each->farthest, distance);
        each->members++;
        if (16 * distance <= each->limit) each->core++;
        return (size_t)(each - clusters) + 1;
    }
    return 0;
}

/* Clusters a sample of the entries, and keeps the clusters that promise to be large enough. Returns
 * their number. They keep their anchors and limits, but their counts of members are reset. */
static size_t find_clusters(cluster clusters[SAMPLE], const cmill_plaid_codebook *codebook) {
    uint32_t sample[SAMPLE];
    const size_t size = draw_sample(sample, codebook->codes, codebook->entry_count);
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < size; i++) {
        if (join_cluster(clusters, count, codebook, sample[i])) continue;
        const float *centroid = centroid_of(codebook, sample[i]);
        double offset = 0;
        for (size_t k = 0; k < codebook->width; k++) {
            const double element = (double)codebook->scale * centroid[k] - codebook->centre[k];
            offset += element * element;
        }
        const double unit = codebook->scale * (double)TIGHTNESS;
        clusters[count++] =
            (cluster){.anchor = sample[i], .limit = offset / (unit * unit), .members = 1};
    }
    for (size_t i = 0; i < count && kept + 1 < cmill_max_groups(codebook->count); i++)
        if (clusters[i].members >= MIN_SAMPLED &&
            clusters[i].members * codebook->entry_count >= min_members(codebook->count) * size)
            clusters[kept++] = (cluster){.anchor = clusters[i].anchor, .limit = clusters[i].limit};
    return kept;
}

/* Fills a group with the entries that have `label`, and chooses its frame. Returns its number of
 * entries, including the padding. */
static size_t fill_group(centroid_group *group, uint32_t *codes, float *frame,
                         const cmill_plaid_codebook *codebook, const group_memory *memory,
                         size_t label) {
    size_t count = 0;
    for (size_t entry = 0; entry < codebook->entry_count; entry++)
        if (memory->labels[entry] == label) codes[count++] = codebook->codes[entry];
    if (count == codebook->entry_count)
        frame = codebook->centre;
    else if (count > 0)
        choose_frame(frame, codebook, codes, count, memory->sums);
    for (; count % CENTROID_GRAIN; count++) codes[count] = codes[count - 1];
    *group = (centroid_group){.entry_count = count,
                              .codes = codes,
                              .centre = frame,
                              .direction = frame + codebook->width};
    return count;
}

cmill_status cmill_groups_form(api_call *call, cmill_plaid_codebook *codebook,
                               const group_memory *memory) {
    const size_t frame_size = group_frame_size(codebook->width);
    codebook->centre = memory->frames + cmill_max_groups(codebook->count) * frame_size;
    choose_frame(codebook->centre, codebook, codebook->codes, codebook->entry_count, memory->sums);

    cluster clusters[SAMPLE];
    const size_t count = find_clusters(clusters, codebook);
    cmill_call_begin_stage(call, "grouping centroids", "centroids", codebook->entry_count);
    for (size_t entry = 0; entry < codebook->entry_count; entry++) {
        if ((entry + 1) % CENTROIDS_PER_POLL == 0) TRY(cmill_call_report(call, entry));
        memory->labels[entry] =
            (uint8_t)join_cluster(clusters, count, codebook, codebook->codes[entry]);
    }

    const size_t min_size = choose_min_size(clusters, count, codebook);
    for (size_t entry = 0; entry < codebook->entry_count; entry++) {
        uint8_t *label = &memory->labels[entry];
        if (*label && !deserves_group(&clusters[*label - 1], min_size)) *label = 0;
    }

    uint32_t *codes = memory->codes;
    for (size_t label = 0; label <= count; label++) {
        if (label && !deserves_group(&clusters[label - 1], min_size)) continue;
        centroid_group *group = &codebook->groups[codebook->group_count];
        codebook->group_count++;
        codes +=
            fill_group(group, codes, memory->frames + label * frame_size, codebook, memory, label);
        if (label == 0) continue;
        group->anchor = clusters[label - 1].anchor;
        group->extent = sqrt(clusters[label - 1].farthest);
    }
    return CMILL_OK;
}
