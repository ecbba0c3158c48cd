/* Building and searching a PLAID index, in the format that fast-plaid and next-plaid open.
 *
 * An index stores each token as a code, which is the number of a centroid, and a few bits for each
 * element of its residual, which is the token less that centroid. cmill_plaid_index_build does the
 * whole job. Its steps can also be called one at a time:
 *
 *     kmeans -> cmill_plaid_codebook_create -> calibrate -> encode -> decode
 *
 * With the same tokens, lengths and recipe, the steps give the same bytes as the build, and so does
 * any device, thread count or memory budget. For a recipe with fast codes, the step that matches is
 * cmill_plaid_encode_fast.
 *
 * The centroids do not count against the memory budget of a build or of training. Each takes about
 * 6 bytes an element and 400 bytes more, or 9 bytes an element on a CPU with no 8-bit products.
 */
#ifndef CHECKMILL_PLAID_INDEX_H
#define CHECKMILL_PLAID_INDEX_H

#include "plaid.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CMILL_PLAID_MAX_INDEX_WIDTH 32768
#define CMILL_PLAID_MAX_DOCUMENTS 2147483647

/* The token vectors of some documents or queries, one after another. The vectors and the lengths
 * each come either from memory or from NPY files, which are read in turn as one array. */
typedef struct cmill_plaid_tokens {
    size_t struct_size;
    const cmill_matrix *vectors; /* NULL if the vectors are in files */
    const char *const *vector_files;
    size_t vector_file_count;
    /* The lengths are each document's number of tokens, which may be 0. They must sum to the number
     * of rows. The single steps do not need them. */
    const int64_t *lengths; /* NULL if the lengths are in files */
    uint64_t length_count;
    const char *const *length_files; /* of any integer type */
    size_t length_file_count;
    /* Every row must be finite. A document's rows must also be within 1% of unit length, unless
     * this is set to scale them. Rows of zeros are then taken for padding: a build, k-means and
     * calibration leave them out, with a warning. Encoding warns too, but encodes every row. */
    bool normalize;
    uint8_t reserved[7];
} cmill_plaid_tokens;

/* The settings of a build. A member that is 0 takes its default, except for the seed. Wherever a
 * call takes a recipe, NULL means all the defaults. */
typedef struct cmill_plaid_recipe {
    size_t struct_size;
    /* The number of centroids, which is reduced if there are fewer tokens. The default is the
     * largest power of two up to 16 sqrt(tokens). */
    uint64_t centroids;
    uint64_t seed; /* 0 is a seed like any other; the command and Python use 42 */
    /* The bits for each element: 1, 2, 4 (the default) or 8. A row must fill whole bytes. */
    uint32_t nbits;
    uint32_t rounds; /* the most rounds of k-means; the default is 4 */
    /* The folder for data that does not fit in the memory budget. The files there have no names. By
     * default a build puts them beside the index, and a single step in TMPDIR, or else in the
     * system's folder for temporary files. */
    const char *temp;
    /* Gives the same arrays as release 0.1, byte for byte. k-means then compares every token of its
     * sample with every centroid, and the buckets are cut at quantiles. That is slower than the
     * default, and loses more of each token. */
    bool classic;
    /* Makes a build compare each token with only the centroids around it, as
     * cmill_plaid_encode_fast does. It changes neither the centroids nor the buckets, and cannot be
     * set with `classic`. */
    bool fast_codes;
    uint8_t reserved[6];
} cmill_plaid_recipe;

/* ---- The steps ---- */

typedef struct cmill_plaid_centroids {
    size_t struct_size;
    uint64_t count, width;
    float *rows; /* adjacent rows of unit length; release them with cmill_free */
} cmill_plaid_centroids;

/* Trains centroids by k-means on a sample of the tokens, of which there must be at least one. With
 * the classic recipe, the number of documents decides the size of the sample, so give the lengths
 * to get the centroids of a build. After a failure centroids->rows is NULL. */
CMILL_API cmill_status cmill_plaid_kmeans(cmill_context *context, const cmill_plaid_tokens *tokens,
                                          const cmill_plaid_recipe *recipe,
                                          cmill_plaid_centroids *centroids, cmill_run *run,
                                          cmill_error *error);

/* An element of a residual is stored as the number of cutoffs below it, and read back as the weight
 * of that number. */
typedef struct cmill_plaid_buckets {
    size_t struct_size;
    uint32_t nbits;
    float cutoffs[255]; /* the first 2^nbits - 1 are used, and must be ascending */
    float weights[256]; /* the first 2^nbits are used */
} cmill_plaid_buckets;

/* Finds buckets for the residuals of a sample of the tokens, of which there must be at least one.
 * They are a Lloyd-Max quantiser: each weight is the mean of its bucket, and each cutoff lies
 * halfway between two weights. With the classic recipe they hold equal shares of the residuals
 * instead. */
CMILL_API cmill_status cmill_plaid_calibrate(const cmill_plaid_codebook *codebook,
                                             const cmill_plaid_tokens *tokens,
                                             const cmill_plaid_recipe *recipe,
                                             cmill_plaid_buckets *buckets, cmill_run *run,
                                             cmill_error *error);

/* Writes each token's exact code to `codes`, and its residual to `packed`, in width x nbits / 8
 * bytes. Both arrays must have room for `count` tokens, which must be the number of tokens. Neither
 * may overlap the vectors. */
CMILL_API cmill_status cmill_plaid_encode(const cmill_plaid_codebook *codebook,
                                          const cmill_plaid_buckets *buckets,
                                          const cmill_plaid_tokens *tokens, int64_t *codes,
                                          uint8_t *packed, uint64_t count, cmill_run *run,
                                          cmill_error *error);

/* Does the same, but compares each token with only the centroids around it, so that some tokens
 * get a near centroid in place of the nearest. A token's code depends only on it and on the
 * centroids. All codes are exact if there are fewer than 2,048 different centroids, or if the
 * length of any is outside 0.5 to 2. Each call first groups the centroids, so give it many tokens
 * at once. */
CMILL_API cmill_status cmill_plaid_encode_fast(const cmill_plaid_codebook *codebook,
                                               const cmill_plaid_buckets *buckets,
                                               const cmill_plaid_tokens *tokens, int64_t *codes,
                                               uint8_t *packed, uint64_t count, cmill_run *run,
                                               cmill_error *error);

/* Turns `count` encoded tokens back into adjacent rows, scaled to unit length. */
CMILL_API cmill_status cmill_plaid_decode(const cmill_plaid_codebook *codebook,
                                          const cmill_plaid_buckets *buckets, const int64_t *codes,
                                          const uint8_t *packed, uint64_t count, float *vectors,
                                          cmill_run *run, cmill_error *error);

/* ---- An index on disk ---- */

typedef struct cmill_plaid_index_info {
    size_t struct_size;
    uint64_t documents, tokens, centroids;
    uint32_t width, nbits;
    /* Only a build sets these three. */
    uint64_t bytes;       /* of the index's files */
    uint64_t input_bytes; /* of the vectors, in the type that they were given in */
    double mean_cosine;   /* between a token and its decoded form, over up to 65,536 of them */
    /* Only an open index gives this. It is a hash by which a process can tell whether it has opened
     * the same index as another. It covers the centroids, weights, lengths, codes and lists, and
     * the residuals: of a file of those over 1 MiB, only a sample and the modification time. It may
     * differ between releases, so do not store it. */
    uint64_t fingerprint;
} cmill_plaid_index_info;

enum {
    /* For a build: an index that is in the folder already may be replaced, as with --force. */
    CMILL_PLAID_REPLACE = 1,
    /* For opening: map the large files instead of reading them into memory, and keep them open. A
     * build that replaces the index does no harm. Once a program has written to those files,
     * searches fail with CMILL_CAUSE_CHANGED. One that cuts them short in the midst of a search
     * raises SIGBUS. */
    CMILL_PLAID_MAP = 2,
    /* For a build: check the recipe, the folder, the devices and each row, and then end with
     * nothing built and the sizes in `info` at 0. Given a first document, it shows whether it is
     * worth making the others. */
    CMILL_PLAID_DRY_RUN = 4
};

/* Builds an index of at least one token in `folder`, which must be absent or empty unless `flags`
 * has CMILL_PLAID_REPLACE. The index appears only once all of it is on disk. A folder that holds
 * anything but an index, or an index of a later format, is never replaced. `info` may be NULL. */
CMILL_API cmill_status cmill_plaid_index_build(cmill_context *context,
                                               const cmill_plaid_tokens *documents,
                                               const cmill_plaid_recipe *recipe, const char *folder,
                                               uint32_t flags, cmill_plaid_index_info *info,
                                               cmill_run *run, cmill_error *error);

typedef struct cmill_plaid_index cmill_plaid_index;

/* Opens an index that checkmill, fast-plaid or next-plaid wrote, and writes nothing. Every code and
 * document number is checked. A damaged index is CMILL_ERROR_INPUT with CMILL_CAUSE_DAMAGED, and
 * one from a later release has CMILL_CAUSE_LATER_FORMAT. If the index changes meanwhile, the call
 * starts again a few times, and then gives CMILL_ERROR_IO with CMILL_CAUSE_CHANGED. The centroids,
 * at 6 bytes an element, and 8 bytes a document are held in memory. No part of an index counts
 * against the memory budget.
 */
CMILL_API cmill_status cmill_plaid_index_open(cmill_context *context, const char *folder,
                                              uint32_t flags, cmill_plaid_index **index,
                                              cmill_run *run, cmill_error *error);

/* `index` may be NULL. */
CMILL_API void cmill_plaid_index_destroy(cmill_plaid_index *index);

/* Gives an open index's sizes. What only a build gives is 0. */
CMILL_API cmill_status cmill_plaid_index_describe(const cmill_plaid_index *index,
                                                  cmill_plaid_index_info *info, cmill_error *error);

typedef struct cmill_plaid_search_options {
    size_t struct_size;
    uint64_t top_k; /* the number of hits for each query; default 10 */
    /* If both of these are 0, the search chooses its own effort for each query. If either is given,
     * it takes PLAID's fixed steps instead, which are several times slower. */
    uint64_t probes;     /* centroids looked at for each token of a query; then by default 8 */
    uint64_t candidates; /* documents decoded and scored in full, at least top_k; then 1024 */
    /* From 0.1 to 100, this scales the effort that the search chooses. The default is 1. It cannot
     * be given with `probes` or `candidates`. */
    double effort;
    /* If `subset` is not NULL or `has_subset` is set, only the documents with these ids are
     * searched, so an empty subset finds nothing. Ids may repeat and be in any order, but each must
     * exist. */
    const int64_t *subset;
    uint64_t subset_count;
    bool has_subset;
    uint8_t reserved[7];
} cmill_plaid_search_options;

typedef struct cmill_plaid_hit {
    int64_t id;   /* the document's place among those given to the build, from 0 */
    double score; /* MaxSim with its decoded tokens, to the precision of a float */
} cmill_plaid_hit;

typedef struct cmill_plaid_results {
    size_t struct_size;
    uint64_t queries;
    /* This is top_k, or the number of documents that have tokens and are in the subset if that is
     * less. */
    uint64_t hits_per_query;
    /* Each query's in turn: best first, the lower id on a tie. Any that are left over, as all are
     * for a query with no tokens, have the id -1. Release with cmill_free. */
    cmill_plaid_hit *hits;
} cmill_plaid_results;

/* Searches on the CPU. Each query gets a thread, or several if there are more threads than queries
 * and its work is large enough. The search goes on until it has top_k documents, whatever the
 * effort. Scores may differ by 1e-5 between instruction sets, and so may the order of documents
 * that close. The results and the subset do not count against the memory budget. A mapped index
 * whose files have been written to gives CMILL_ERROR_IO with CMILL_CAUSE_CHANGED; open it again.
 * `options` may be NULL. After a failure results->hits is NULL. */
CMILL_API cmill_status cmill_plaid_index_search(const cmill_plaid_index *index,
                                                const cmill_plaid_tokens *queries,
                                                const cmill_plaid_search_options *options,
                                                cmill_plaid_results *results, cmill_run *run,
                                                cmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
