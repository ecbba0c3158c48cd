/* The files of an index's folder. docs/plaid.md says what each holds. */
#ifndef CMILL_INDEX_STORE_LAYOUT_H
#define CMILL_INDEX_STORE_LAYOUT_H

#include "format/npy_rows.h"

#define METADATA_FILE "metadata.json"
#define PLAN_FILE "plan.json"
#define CENTROIDS_FILE "centroids.npy"
#define MAGNITUDES_FILE "avg_residual.npy"
#define CUTOFFS_FILE "bucket_cutoffs.npy"
#define WEIGHTS_FILE "bucket_weights.npy"
#define THRESHOLD_FILE "cluster_threshold.npy"
#define LISTS_FILE "ivf.npy"
#define LIST_LENGTHS_FILE "ivf_lengths.npy"
/* All chunks as one, and some rows of padding. fast-plaid keeps these alone. */
#define MERGED_CODES_FILE "merged_codes.npy"
#define MERGED_RESIDUALS_FILE "merged_residuals.npy"

/* fast-plaid holds this file's lock while it changes an index. */
#define PEER_LOCK_FILE "plaid.lock"

/* The member of the metadata that numbers the layout of these files, and the number that this
 * release writes. The number goes up with any change that an earlier release would misread. */
#define FORMAT_KEY "checkmill_format"
enum { INDEX_FORMAT = 1 };

/* Reads the format's number from the metadata, whatever its other members are. Without one, as in
 * release 0.1 and the other builders, it is 1. */
cmill_status cmill_read_index_format(const input_file *metadata, uint64_t *format,
                                     cmill_error *error);

enum { CHUNK_DOCUMENTS = 50000 };

typedef enum {
    CHUNK_CODES,
    CHUNK_RESIDUALS,
    CHUNK_LENGTHS,
    CHUNK_METADATA,
    CHUNK_FILES
} chunk_file;

typedef struct {
    char text[48];
} file_name;

file_name cmill_chunk_file_name(chunk_file file, uint64_t chunk);

typedef struct {
    const char *shown; /* the folder, for messages */
    bool may_replace;
    const npy_rows *inputs[2];
} replacement_rules;

/* A replace_check, whose state is replacement_rules. It allows an index that holds only what one of
 * the three builders makes, damaged or not, and none of the inputs. It never allows one of a later
 * format, since that may hold things that a build cannot make again. */
cmill_status cmill_check_index_replaceable(const char *path, const void *rules, cmill_error *error);

#endif
