/* Stores and reads a collection's properties, which are named texts that only its users look at. */
#include "collection/transaction.h"

#include <stdlib.h>

static cmill_status set_property(cmill_transaction *self, const char *name, const char *value) {
    REQUIRE_POINTER(name, error_of(self));
    if (strlen(name) > CMILL_COLLECTION_MAX_ID_BYTES ||
        (value && strlen(value) > CMILL_COLLECTION_MAX_METADATA_BYTES))
        return FAIL_INPUT(error_of(self),
                          "a property's name may have at most %d bytes, and its value %d",
                          CMILL_COLLECTION_MAX_ID_BYTES, CMILL_COLLECTION_MAX_METADATA_BYTES);
    self->has_changed = true;
    if (!value)
        return cmill_database_execute_format(self->connection,
                                             "DELETE FROM properties WHERE name = %Q", name);
    return cmill_database_execute_format(self->connection,
                                         "REPLACE INTO properties VALUES (%Q, %Q)", name, value);
}

cmill_status cmill_transaction_set_property(cmill_transaction *transaction, const char *name,
                                            const char *value, cmill_error *error) {
    operation op;
    TRY(cmill_operation_begin(&op, transaction, true, NULL, error));
    return cmill_operation_end(&op, set_property(transaction, name, value));
}

static cmill_status get_property(cmill_transaction *self, const char *name, char **value) {
    REQUIRE_POINTER(name, error_of(self));
    REQUIRE_POINTER(value, error_of(self));
    sqlite3_stmt *row;
    bool has_row;
    TRY(cmill_database_query(self->connection, "SELECT value FROM properties WHERE name = ?", NULL,
                             0, &row));
    sqlite3_bind_text(row, 1, name, -1, SQLITE_STATIC);
    TRY(cmill_database_step(self->connection, row, &has_row));
    if (!has_row) return CMILL_OK;
    const unsigned char *text = sqlite3_column_text(row, 0);
    const size_t size = (size_t)sqlite3_column_bytes(row, 0) + 1;
    *value = text ? malloc(size) : NULL;
    if (!*value) return FAIL_MEMORY(error_of(self), "a property");
    memcpy(*value, text, size);
    return CMILL_OK;
}

cmill_status cmill_transaction_get_property(cmill_transaction *transaction, const char *name,
                                            char **value, cmill_error *error) {
    if (value) *value = NULL;
    operation op;
    TRY(cmill_operation_begin(&op, transaction, false, NULL, error));
    return cmill_operation_end(&op, get_property(transaction, name, value));
}
