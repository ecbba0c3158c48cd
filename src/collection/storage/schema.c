/* The database's tables, and the steps that make a new collection. Any of the steps may have been
 * interrupted before, or be taken by another process at the same time. */
#include "collection/storage/schema.h"

#include "collection/storage/segment.h"
#include "index/store/layout.h"
#include "os/folder_listing.h"
#include "os/new_file.h"
#include "os/system_error.h"

#include <errno.h>
#include <inttypes.h>

/* These are the letters "cmlc". */
enum { APPLICATION_ID = 0x636d6c63 };

/* A document's number is given when it is added, and is never given again. */
static const char TABLES[] =
    /* This has one row. `codebook` is a tag that changes with the centroids or the buckets. */
    "CREATE TABLE state(generation INTEGER NOT NULL, nbits INTEGER NOT NULL,"
    " width INTEGER NOT NULL, next_number INTEGER NOT NULL, codebook INTEGER NOT NULL);"
    /* A segment has the documents from its first number up to that of the next segment. */
    "CREATE TABLE segments(first_number INTEGER PRIMARY KEY, name TEXT NOT NULL,"
    " checksum INTEGER NOT NULL);"
    /* `id` has no type, so that SQLite keeps 7 and '7' apart. */
    "CREATE TABLE documents(number INTEGER PRIMARY KEY, id NOT NULL UNIQUE, metadata TEXT);"
    /* These documents are deleted, but a segment still has them. */
    "CREATE TABLE deletions(number INTEGER PRIMARY KEY, generation INTEGER NOT NULL);"
    "CREATE INDEX deletions_by_generation ON deletions(generation);"
    /* `fields` repeats the metadata for conditions. Key number N has the column cN there. */
    "CREATE TABLE keys(number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,"
    " is_indexed INTEGER NOT NULL);"
    "CREATE TABLE fields(number INTEGER PRIMARY KEY);"
    "CREATE TABLE properties(name TEXT PRIMARY KEY, value TEXT NOT NULL);";

/* Where an index has its metadata, a collection has this. fast-plaid and next-plaid then refuse the
 * folder, where they would otherwise take it for an empty one and build an index in it. */
static const char NOTICE[] = "\"This folder is a checkmill collection, and not an index.\"\n";

static cmill_status fail_no_collection(const char *folder, cmill_error *error) {
    file_facts facts;
    if (cmill_describe_file(folder, CENTROIDS_FILE, &facts))
        return FAIL_EXISTS(error,
                           PATH_FORMAT " is an index, not a collection; import it into a "
                                       "new folder",
                           folder);
    const cmill_status status = cmill_fail_errno(error, ENOENT, "open", folder);
    cmill_error_reword(error, "there is no collection in " PATH_FORMAT "; check the path", folder);
    return status;
}

cmill_status cmill_collection_check_format(database *connection, const collection_paths *paths) {
    cmill_error *error = connection->call->error;
    int64_t application = 0, format = 0;
    TRY(cmill_database_integer(connection, "PRAGMA application_id", &application));
    TRY(cmill_database_integer(connection, "PRAGMA user_version", &format));
    if (application != APPLICATION_ID || format < 1)
        return FAIL_DAMAGED_COLLECTION(error, paths->database, "is empty, or of another program");
    if (format == COLLECTION_FORMAT) return CMILL_OK;
    return FAIL_LATER_FORMAT(error,
                             PATH_FORMAT " is a collection of format %" PRId64
                                         ", but this checkmill reads only up to format %d; open it "
                                         "with a later checkmill",
                             paths->folder, format, COLLECTION_FORMAT);
}

cmill_status cmill_collection_check_not_moved(const collection_paths *paths, cmill_error *error) {
    file_facts facts;
    if (cmill_describe_file(paths->folder, COLLECTION_DATABASE, &facts) &&
        same_file(facts.identity, paths->identity))
        return CMILL_OK;
    return FAIL_CHANGED(error,
                        "the collection " PATH_FORMAT
                        " was deleted, moved or replaced after it was opened, so open it again",
                        paths->folder);
}

static cmill_status open_connection(api_call *call, const collection_paths *paths,
                                    database_mode mode, database **connection) {
    TRY(cmill_database_open(call, paths->database, mode, connection));
    /* The log's files are kept, since a user who cannot create them can then still read. The limit
     * on the log's size also has it emptied when the last connection closes. */
    sqlite3_file_control((*connection)->handle, NULL, SQLITE_FCNTL_PERSIST_WAL, &(int){true});
    const cmill_status status =
        cmill_database_execute(*connection, "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                                            "PRAGMA journal_size_limit = 8388608;"
                                            "PRAGMA cache_size = -4096");
    if (status == CMILL_OK) return CMILL_OK;
    cmill_database_close(*connection);
    *connection = NULL;
    return status;
}

cmill_status cmill_collection_connect(api_call *call, const collection_paths *paths,
                                      database **connection) {
    /* A copy on a read-only disk may lack the log's files, without which SQLite cannot lock it. */
    file_facts facts;
    const bool is_unchanging =
        !cmill_folder_is_writable(paths->folder) &&
        !cmill_describe_file(paths->folder, COLLECTION_DATABASE "-shm", &facts) &&
        (!cmill_describe_file(paths->folder, COLLECTION_DATABASE "-wal", &facts) ||
         facts.size == 0);
    return open_connection(call, paths, is_unchanging ? DATABASE_UNCHANGING : DATABASE_EXISTING,
                           connection);
}

/* ---- The notice ---- */

cmill_status cmill_collection_check_notice(const collection_paths *paths, cmill_error *error) {
    char path[PATH_CAPACITY], text[sizeof NOTICE] = "";
    cmill_join_path(path, paths->folder, METADATA_FILE);
    input_file file;
    cmill_status status = cmill_input_open(&file, path, error);
    if (status != CMILL_OK && cmill_error_is_not_found(error))
        return FAIL_DAMAGED_COLLECTION(error, path, "is missing");
    if (status == CMILL_OK && file.size == strlen(NOTICE))
        status = cmill_input_read(&file, text, file.size, 0, error);
    cmill_input_close(&file);
    TRY(status);
    return strcmp(text, NOTICE) == 0 ? CMILL_OK
                                     : FAIL_DAMAGED_COLLECTION(error, path, "has changed");
}

static cmill_status write_notice(const collection_paths *paths, cmill_error *error) {
    char path[PATH_CAPACITY];
    cmill_join_path(path, paths->folder, METADATA_FILE);
    cmill_delete_file(paths->folder, METADATA_FILE);
    input_file file;
    cmill_status status = cmill_new_file_open(&file, path, error);
    if (status == CMILL_OK) status = cmill_new_file_write(&file, NOTICE, strlen(NOTICE), 0, error);
    if (status == CMILL_OK) status = cmill_new_file_sync(&file, error);
    cmill_input_close(&file);
    return status == CMILL_OK ? cmill_sync_names(paths->folder, error) : status;
}

/* ---- A new collection ---- */

typedef struct {
    const char *folder;
    bool has_database;
} folder_check;

static cmill_status refuse_segment(void *state, file_handle folder, const char *name,
                                   cmill_error *error) {
    (void)folder;
    const folder_check *self = state;
    if (!strstr(name, SEGMENT_ENDING)) return CMILL_OK;
    return FAIL_DAMAGED_COLLECTION(error, self->folder,
                                   "has segments, but its " COLLECTION_DATABASE " is lost");
}

/* Fails on an entry that is not one of those that making a collection starts with. Hidden files,
 * and the folder that a new volume comes with, do no harm. */
static cmill_status check_entry(void *state, file_handle folder, const char *name,
                                cmill_error *error) {
    (void)folder;
    const folder_check *self = state;
    if (name[0] == '.' || strcmp(name, "lost+found") == 0 ||
        strncmp(name, COLLECTION_DATABASE, strlen(COLLECTION_DATABASE)) == 0 ||
        (self->has_database && strcmp(name, METADATA_FILE) == 0))
        return CMILL_OK;
    file_facts facts;
    if (cmill_describe_file(self->folder, CENTROIDS_FILE, &facts))
        return fail_no_collection(self->folder, error);
    return FAIL_EXISTS(error,
                       PATH_FORMAT " is not a collection, and holds " QUOTED_FORMAT
                                   "; name a new or empty folder",
                       self->folder, name);
}

static cmill_status check_folder_is_free(const char *folder, bool has_database,
                                         cmill_error *error) {
    folder_check check = {folder, has_database};
    TRY(cmill_folder_visit(folder, refuse_segment, &check, error));
    return cmill_folder_visit(folder, check_entry, &check, error);
}

static cmill_status is_blank(database *connection, bool *result) {
    int64_t tables = 0;
    TRY(cmill_database_integer(connection, "SELECT count(*) FROM sqlite_master", &tables));
    *result = tables == 0;
    return CMILL_OK;
}

/* Creates the tables, unless another process has done so meanwhile. */
static cmill_status create_tables(database *connection, const collection_paths *paths,
                                  uint32_t nbits) {
    cmill_error *error = connection->call->error;
    TRY(cmill_database_execute(connection, "PRAGMA journal_mode = WAL"));
    TRY(cmill_database_execute(connection, "BEGIN IMMEDIATE"));
    bool is_new;
    TRY(is_blank(connection, &is_new));
    if (!is_new) return cmill_database_execute(connection, "ROLLBACK");
    TRY(check_folder_is_free(paths->folder, true, error));
    TRY(write_notice(paths, error));
    return cmill_database_execute_format(
        connection,
        "%s INSERT INTO state VALUES (0, %u, 0, 0, 0);"
        "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
        TABLES, nbits, APPLICATION_ID, COLLECTION_FORMAT);
}

static cmill_status fill_database(database *connection, const collection_paths *paths,
                                  uint32_t nbits) {
    cmill_error *error = connection->call->error;
    bool is_new;
    TRY(is_blank(connection, &is_new));
    if (is_new && nbits == 0) {
        const cmill_status status = check_folder_is_free(paths->folder, true, error);
        /* Another process may have made the collection, and added to it, meanwhile. */
        TRY(is_blank(connection, &is_new));
        if (is_new) return status == CMILL_OK ? fail_no_collection(paths->folder, error) : status;
    }
    if (is_new) TRY(create_tables(connection, paths, nbits));
    return cmill_collection_check_format(connection, paths);
}

static cmill_status set_paths(collection_paths *paths, const char *folder, cmill_error *error) {
    char inside[PATH_CAPACITY];
    if (!cmill_join_path(inside, folder, COLLECTION_DATABASE) ||
        !cmill_resolve_target(paths->database, inside))
        return errno == ENOENT ? fail_no_collection(folder, error)
                               : cmill_fail_errno(error, errno, "open", folder);
    cmill_split_path(paths->folder, paths->database);
    return cmill_check_path_room(paths->folder, sizeof(segment_name), error);
}

cmill_status cmill_collection_locate(api_call *call, const char *folder, uint32_t nbits,
                                     collection_paths *paths, database **connection) {
    cmill_error *error = call->error;
    *connection = NULL;
    if (!*folder) return FAIL_INPUT(error, "the collection's folder has no name; give one");
    if (nbits != 0) TRY(cmill_make_folders(folder, error));
    TRY(set_paths(paths, folder, error));
    file_facts facts;
    bool exists = cmill_describe_file(paths->folder, COLLECTION_DATABASE, &facts);
    if (!exists) {
        const cmill_status status = check_folder_is_free(folder, false, error);
        /* What the check found may be the work of another process that is making the collection. */
        exists = cmill_describe_file(paths->folder, COLLECTION_DATABASE, &facts);
        if (!exists) TRY(status);
        if (!exists && nbits == 0) return fail_no_collection(folder, error);
    }
    TRY(exists ? cmill_collection_connect(call, paths, connection)
               : open_connection(call, paths, DATABASE_CREATED, connection));
    if (!cmill_describe_file(paths->folder, COLLECTION_DATABASE, &facts))
        return fail_no_collection(folder, error);
    paths->identity = facts.identity;
    return fill_database(*connection, paths, nbits);
}
