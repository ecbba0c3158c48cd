/* A collection is a folder of documents that can be added to, deleted from, filtered and searched.
 * A document has an id, token vectors as in a PLAID index, and metadata.
 *
 * All reading and writing goes through a transaction, which sees the collection at one moment:
 *
 *     cmill_transaction_open(collection, CMILL_TRANSACTION_WRITE, &transaction, NULL, &error);
 *     cmill_transaction_add(transaction, &documents, 0, NULL, &error);
 *     cmill_transaction_commit(transaction, NULL, &error);
 *     cmill_transaction_destroy(transaction);
 *
 * Any number of threads and processes on one machine may read while one writes, and readers never
 * wait for the writer. One collection handle serves all of a process's threads, but a transaction
 * must be used by only one thread at a time.
 *
 * A call that fails has changed nothing, and its transaction can go on. The exception is a failure
 * of the disk or of memory, after which SQLite may have undone the whole transaction. Every later
 * call on it then fails too.
 *
 * Collections need SQLite and Jansson. In a build without them, each of these calls fails. */
#ifndef CHECKMILL_COLLECTION_H
#define CHECKMILL_COLLECTION_H

#include "plaid_index.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CMILL_COLLECTION_MAX_ID_BYTES 4096
#define CMILL_COLLECTION_MAX_METADATA_BYTES 1048576 /* of one document's JSON */
#define CMILL_COLLECTION_MAX_KEYS 1000              /* the different keys of all the metadata */
#define CMILL_COLLECTION_MAX_CONDITION_BYTES 131072
#define CMILL_COLLECTION_MAX_PARAMETERS 32000
#define CMILL_COLLECTION_MAX_KEYWORD_BYTES 4096 /* of the text of one search */

/* ---- The collection ---- */

typedef struct cmill_collection cmill_collection;

typedef struct cmill_collection_options {
    size_t struct_size;
    /* For a collection that this call makes: the bits for each element of a residual, which are 1,
     * 2, 4 (the default) or 8. One that exists keeps its own. */
    uint32_t nbits;
    bool create; /* makes the collection, and the folders above it, if it is not there */
    uint8_t reserved[3];
} cmill_collection_options;

/* Opens a collection. `options` may be NULL. A new one needs a folder that is absent or empty. One
 * from a later release gives CMILL_CAUSE_LATER_FORMAT. A folder that is read-only can be read. */
CMILL_API cmill_status cmill_collection_open(cmill_context *context, const char *folder,
                                             const cmill_collection_options *options,
                                             cmill_collection **collection, cmill_run *run,
                                             cmill_error *error);

/* `collection` may be NULL. Destroy its transactions first. */
CMILL_API void cmill_collection_destroy(cmill_collection *collection);

/* A child of fork() that will open a collection must first call this on each handle of it that it
 * has inherited. SQLite would otherwise believe that the child holds its parent's locks. It returns
 * false if the handle was in use at the fork, and the child must then leave that collection alone.
 * Either way, the child must neither use nor destroy the handle. */
CMILL_API bool cmill_collection_abandon(cmill_collection *collection);

/* Merges the segments, and frees the space of deleted documents and of unused centroids. No
 * document's vectors change. It waits for other writers, and needs room for a second copy. */
CMILL_API cmill_status cmill_collection_compact(cmill_collection *collection, cmill_run *run,
                                                cmill_error *error);

/* Reads every segment from the disk, compares it with its checksums, and checks the database. Any
 * fault is CMILL_ERROR_INPUT with CMILL_CAUSE_DAMAGED. */
CMILL_API cmill_status cmill_collection_verify(cmill_collection *collection, cmill_run *run,
                                               cmill_error *error);

/* An import keeps the settings of next-plaid's server, as a JSON object, in this property. */
#define CMILL_COLLECTION_SERVER_PROPERTY "next-plaid config"

/* Makes a collection in `folder`, which must be absent or empty, from the index in `source`. That
 * may be one of checkmill, fast-plaid or next-plaid, or the folder of a PyLate index. The tokens
 * are copied as they are encoded, and the metadata comes along. The ids are PyLate's, or else the
 * documents' numbers. The collection appears only once all of it is on disk. */
CMILL_API cmill_status cmill_collection_import(cmill_context *context, const char *source,
                                               const char *folder, cmill_run *run,
                                               cmill_error *error);

/* ---- Transactions ---- */

typedef struct cmill_transaction cmill_transaction;

/* This flag makes a transaction that may write. Opening it waits until no other is writing, in any
 * process, and the progress callback can cancel that wait. */
enum { CMILL_TRANSACTION_WRITE = 1 };

/* Opens a transaction. It sees every change that was committed before, none that is committed
 * later, and its own. Keep it short, since the database's log grows while one is open. */
CMILL_API cmill_status cmill_transaction_open(cmill_collection *collection, uint32_t flags,
                                              cmill_transaction **transaction, cmill_run *run,
                                              cmill_error *error);

/* Merges segments if it is time to, and then makes all of the transaction's changes at once. They
 * are on the disk when this succeeds. A merge that fails draws only a warning. If the disk itself
 * fails the commit, the changes may yet appear, all of them together, when the collection is next
 * opened. Whatever the outcome, the transaction can then only be destroyed. */
CMILL_API cmill_status cmill_transaction_commit(cmill_transaction *transaction, cmill_run *run,
                                                cmill_error *error);

/* Ends a transaction, which may be NULL, and discards any changes that were not committed. */
CMILL_API void cmill_transaction_destroy(cmill_transaction *transaction);

typedef struct cmill_collection_info {
    size_t struct_size;
    uint64_t documents, tokens; /* not counting deleted ones */
    uint64_t deleted;           /* documents that are deleted, but still take up room */
    uint64_t raw_tokens;        /* tokens that are stored as float32, until there are enough */
    uint64_t segments, centroids;
    uint64_t keys;       /* the different keys that the metadata has ever had */
    uint64_t bytes;      /* of the segments and the database */
    uint64_t generation; /* It rises with every commit. */
    uint32_t width;      /* 0 until the first token is added */
    uint32_t nbits;
} cmill_collection_info;

CMILL_API cmill_status cmill_transaction_describe(cmill_transaction *transaction,
                                                  cmill_collection_info *info, cmill_error *error);

/* ---- Naming documents ---- */

/* An id is either text or a number, and the text "7" is not the number 7. */
typedef struct cmill_document_id {
    const char *text; /* UTF-8, which may be empty or hold NULs; NULL if the id is a number */
    uint64_t size;    /* of the text, in bytes */
    int64_t number;
} cmill_document_id;

/* A filter selects the documents that pass all of the tests that it has. Wherever a call takes one,
 * NULL selects all documents. A document's position is its number among those that are there, from
 * 0, in the order of adding. Deleting a document therefore changes the positions of later ones. */
typedef struct cmill_filter {
    size_t struct_size;
    /* If `has_ids` is set, a document must have one of these ids, so an empty list selects nothing.
     * Ids may repeat, and unknown ones are passed over. Positions work in the same way. */
    const cmill_document_id *ids;
    uint64_t id_count;
    const int64_t *positions;
    uint64_t position_count;
    /* An SQL expression on the keys of the metadata, with ? for each value, or NULL. It may have no
     * subquery. A key that no document has ever had gives CMILL_CAUSE_UNKNOWN_KEY. It fails after
     * 5 s, plus 20 s for a million documents, or if it meets a value whose bytes times its own
     * exceed 2^30. Spaces, commas and question marks do not count in that. */
    const char *condition;
    const char *parameters;   /* the values, as the text of a JSON array; may be NULL */
    const char *position_key; /* a name by which the condition reads the position; may be NULL */
    bool has_ids, has_positions;
    uint8_t reserved[6];
} cmill_filter;

typedef struct cmill_document {
    cmill_document_id id; /* Its text is followed by a NUL. */
    /* The text of a JSON object, which is {} if the document has no metadata. It is NULL unless the
     * call was given CMILL_WITH_METADATA. */
    const char *metadata;
    uint64_t position, tokens;
    uint64_t query; /* for a hit, the number of its query */
    double score;   /* for a hit, MaxSim with the vectors that cmill_transaction_decode gives */
} cmill_document;

/* The documents that a call has found. After a failure, `items` is NULL. */
typedef struct cmill_documents {
    size_t struct_size;
    uint64_t count;
    uint64_t queries;      /* for a search, how many there were */
    cmill_document *items; /* One cmill_free releases these and all of their text. */
} cmill_documents;

enum { CMILL_WITH_METADATA = 1 };

/* ---- Writing ---- */

typedef struct cmill_new_documents {
    size_t struct_size;
    /* The rules are those of an index's build, except that there may be no tokens at all. The first
     * token that is ever added fixes the collection's width. */
    const cmill_plaid_tokens *tokens;
    uint64_t count; /* It must be the number of lengths in `tokens`. */
    /* If this is NULL, the ids are the next numbers above the highest that a document has. */
    const cmill_document_id *ids;
    /* For each document, the text of a JSON object, or NULL. The array may be NULL too. Integers
     * must fit in 64 bits with a sign. */
    const char *const *metadata;
} cmill_new_documents;

/* With this flag, what is given replaces what is there. */
enum { CMILL_REPLACE = 1 };

/* Adds documents after all the others. An id may be given only once. One that is there already is
 * an error, or with CMILL_REPLACE has its old document and metadata deleted. */
CMILL_API cmill_status cmill_transaction_add(cmill_transaction *transaction,
                                             const cmill_new_documents *documents, uint32_t flags,
                                             cmill_run *run, cmill_error *error);

/* Deletes the documents that the filter selects. `deleted`, which may be NULL, gets their number.
 */
CMILL_API cmill_status cmill_transaction_delete(cmill_transaction *transaction,
                                                const cmill_filter *filter, uint64_t *deleted,
                                                cmill_run *run, cmill_error *error);

/* Changes the metadata of `count` documents. Each change is the text of a JSON object, whose
 * members are added to the document's, in place of any with the same key. With CMILL_REPLACE it
 * replaces them all. An id that is not there gives CMILL_CAUSE_UNKNOWN_ID. */
CMILL_API cmill_status cmill_transaction_update_metadata(cmill_transaction *transaction,
                                                         const cmill_document_id *ids,
                                                         const char *const *changes, uint64_t count,
                                                         uint32_t flags, cmill_run *run,
                                                         cmill_error *error);

/* Makes the collection like a new one, with no documents, width, centroids or keys. It keeps its
 * properties, whether it indexes keywords, and its nbits if that is 0. */
CMILL_API cmill_status cmill_transaction_clear(cmill_transaction *transaction, uint32_t nbits,
                                               cmill_run *run, cmill_error *error);

/* A property is a named text that a program keeps with the collection, such as the name of its
 * model. A `value` of NULL removes it. Names have the limit of an id, and values that of metadata.
 */
CMILL_API cmill_status cmill_transaction_set_property(cmill_transaction *transaction,
                                                      const char *name, const char *value,
                                                      cmill_error *error);

/* Keeps an index of the words in each document's metadata from now on, for searches by keyword. Its
 * `tokenizer` is SQLite's "unicode61", which finds words, or "trigram", which finds any part of a
 * text. NULL removes the index. This reads all of the metadata, and stores the text once more. */
CMILL_API cmill_status cmill_transaction_index_keywords(cmill_transaction *transaction,
                                                        const char *tokenizer, cmill_run *run,
                                                        cmill_error *error);

/* ---- Reading ---- */

/* Sets *keys to the text of a JSON array of the keys that the metadata has ever had, in the order
 * of their first use. Release it with cmill_free. */
CMILL_API cmill_status cmill_transaction_list_keys(cmill_transaction *transaction, char **keys,
                                                   cmill_error *error);

/* Sets *value to a copy of the property, to be released with cmill_free, or to NULL. */
CMILL_API cmill_status cmill_transaction_get_property(cmill_transaction *transaction,
                                                      const char *name, char **value,
                                                      cmill_error *error);

/* Lists the documents that the filter selects, in the order of adding. */
CMILL_API cmill_status cmill_transaction_list(cmill_transaction *transaction,
                                              const cmill_filter *filter, uint32_t flags,
                                              cmill_documents *documents, cmill_run *run,
                                              cmill_error *error);

/* Gives a document for each id, in their order. One that is not there gives CMILL_CAUSE_UNKNOWN_ID,
 * here and in the calls below that take ids outside a filter. */
CMILL_API cmill_status cmill_transaction_find(cmill_transaction *transaction,
                                              const cmill_document_id *ids, uint64_t count,
                                              uint32_t flags, cmill_documents *documents,
                                              cmill_run *run, cmill_error *error);

/* Writes the documents' tokens one after another, as rows of unit length. `rows` must be the sum of
 * their numbers of tokens, which cmill_transaction_find gives. */
CMILL_API cmill_status cmill_transaction_decode(cmill_transaction *transaction,
                                                const cmill_document_id *ids, uint64_t count,
                                                float *vectors, uint64_t rows, cmill_run *run,
                                                cmill_error *error);

typedef struct cmill_collection_search_options {
    size_t struct_size;
    uint64_t top_k;             /* the number of hits for each query; default 10 */
    double effort;              /* as for an index */
    const cmill_filter *filter; /* It serves all the queries. */
} cmill_collection_search_options;

/* Gives each query's hits in turn, best first, and on a tie the one that was added first. A query
 * has top_k hits if that many documents pass the filter and have tokens, and none if it has no
 * tokens itself. `options` may be NULL. Threads and memory are as for an index's search. */
CMILL_API cmill_status cmill_transaction_search(cmill_transaction *transaction,
                                                const cmill_plaid_tokens *queries,
                                                const cmill_collection_search_options *options,
                                                uint32_t flags, cmill_documents *hits,
                                                cmill_run *run, cmill_error *error);

/* Gives the documents whose metadata matches `text`, best first, with their BM25 scores. The text
 * is a query of SQLite's FTS5, or else is taken for words that must all be there. `options` may be
 * NULL, and its effort is not used. A collection with no index of keywords gives
 * CMILL_CAUSE_MISSING. */
CMILL_API cmill_status
cmill_transaction_search_keywords(cmill_transaction *transaction, const char *text,
                                  const cmill_collection_search_options *options, uint32_t flags,
                                  cmill_documents *hits, cmill_run *run, cmill_error *error);

/* Scores these documents for each query, and gives all of them as its hits, best first. An id that
 * is repeated comes back once. If the query or the document has no tokens, the score is -INFINITY.
 */
CMILL_API cmill_status cmill_transaction_rerank(cmill_transaction *transaction,
                                                const cmill_plaid_tokens *queries,
                                                const cmill_document_id *ids, uint64_t count,
                                                uint32_t flags, cmill_documents *hits,
                                                cmill_run *run, cmill_error *error);

typedef struct cmill_token_match {
    int64_t token; /* the number of a token of the document, or -1 if it has none */
    double score;  /* A query's scores sum to its MaxSim with the document. */
} cmill_token_match;

/* Finds, for each token of a query, the document's token with which its product is highest, and the
 * first of them on a tie. `count` must be the query's number of tokens, which needs no lengths. */
CMILL_API cmill_status cmill_transaction_match(cmill_transaction *transaction,
                                               const cmill_plaid_tokens *query,
                                               const cmill_document_id *id,
                                               cmill_token_match *matches, uint64_t count,
                                               cmill_run *run, cmill_error *error);

/* Writes the documents as a plain index, in the order of their positions. There must be at least
 * one token. `folder` and the flag CMILL_PLAID_REPLACE are as for cmill_plaid_index_build. An index
 * has one set of buckets, so raw tokens are encoded and those with other buckets are rounded again.
 */
CMILL_API cmill_status cmill_transaction_export(cmill_transaction *transaction, const char *folder,
                                                uint32_t flags, cmill_run *run, cmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
