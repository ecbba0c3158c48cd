/* Names the files of an index's folder, and says when a build may replace one. docs/plaid.md says
 * what each file holds. Three programs build such folders: checkmill, fast-plaid and next-plaid. */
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
/* These hold the rows of all the chunks, and then some rows of padding. fast-plaid keeps them in
 * place of the chunks' own files. */
#define MERGED_CODES_FILE "merged_codes.npy"
#define MERGED_RESIDUALS_FILE "merged_residuals.npy"

/* A folder that has this file is a collection, and not an index. */
#define COLLECTION_DATABASE "collection.sqlite"

/* fast-plaid holds this file's lock while it changes an index. */
#define PEER_LOCK_FILE "plaid.lock"

/* FORMAT_KEY is the member of the metadata that numbers the layout of these files, and INDEX_FORMAT
 * is the number that this release writes. It goes up with any change that an earlier release would
 * misread. */
#define FORMAT_KEY "checkmill_format"
enum { INDEX_FORMAT = 1 };

/* Reads the format's number from the metadata, whatever its other members are. Release 0.1,
 * fast-plaid and next-plaid write no number, which means 1. */
cmill_status cmill_read_index_format(const input_file *metadata, uint64_t *format,
                                     cmill_error *error);

/* A chunk is a run of consecutive documents that has files of its own. A build puts this many
 * documents in each but the last. */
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

/* Returns the name of one of the files of chunk number `chunk`, such as "3.codes.npy". */
file_name cmill_chunk_file_name(chunk_file file, uint64_t chunk);

typedef struct {
    const char *shown;         /* the folder, for messages */
    bool may_replace;          /* The user has allowed an index to be replaced. */
    const npy_rows *inputs[2]; /* the build's vectors and lengths, which must not be deleted */
} replacement_rules;

/* This is a replace_check (os/output_folder.h), whose state is a replacement_rules. It passes an
 * index, damaged or not, that holds only files that one of the three builders makes, and none of
 * the inputs. It never passes one of a later format, since that may hold things that a build cannot
 * make again. */
cmill_status cmill_check_index_replaceable(const char *path, const void *rules, cmill_error *error);

#endif
