/* Checks names, lists the root, and keeps a list of open collections in the order of their last
 * use. */
#include "serve/catalog.h"

#include "base/digest.h"
#include "format/unlabelled_text.h"
#include "framework/output.h"
#include "os/discarded_folder.h"
#include "os/file_lookup.h"
#include "os/new_file.h"

#include <stdlib.h>
#include <string.h>

cmill_status check_collection_name(const char *name, cmill_error *error) {
    const size_t size = strlen(name);
    bool is_plain = size > 0 && size <= MAX_NAME_BYTES && !strpbrk(name, "/\\:*?\"<>|") &&
                    !strchr(". ", name[0]) && !strchr(". ", name[size - 1]) &&
                    cmill_utf8_valid_end(name, name + size) == name + size;
    for (size_t i = 0; i < size; i++) is_plain &= (uint8_t)name[i] >= ' ' && name[i] != 0x7f;
    if (is_plain) return CMILL_OK;
    return FAIL_INPUT(
        error,
        "an index's name is 1 to %d bytes of UTF-8, with no control character, none of "
        "/\\:*?\"<>|, and no dot or space at either end",
        MAX_NAME_BYTES);
}

cmill_status catalog_open(catalog *self, const char *root, cmill_context *context, size_t max_open,
                          cmill_error *error) {
    *self = (catalog){.context = context, .max_open = max_open, .lock = MUTEX_INITIALIZER};
    for (size_t i = 0; i < NAME_LOCKS; i++)
        self->name_locks[i] = self->opening_locks[i] = (os_mutex)MUTEX_INITIALIZER;
    if (!*root) return FAIL_INPUT(error, "--root is empty; give a folder");
    TRY(cmill_check_path_room(root, 2 * (size_t)MAX_NAME_BYTES, error));
    TRY(cmill_make_folders(root, error));
    memcpy(self->root, root, strlen(root) + 1);
    json_t *names = catalog_names(self, error);
    json_decref(names);
    if (!names) return error->system_error ? CMILL_ERROR_INPUT : CMILL_ERROR_MEMORY;
    delete_discarded_folders(root);
    return CMILL_OK;
}

/* ---- Names ---- */

os_mutex *catalog_name_lock(catalog *self, const char *name) {
    return &self->name_locks[digest_bytes(name, strlen(name), 0) % NAME_LOCKS];
}

os_mutex *catalog_opening_lock(catalog *self, const char *name) {
    return &self->opening_locks[catalog_name_lock(self, name) - self->name_locks];
}

typedef struct {
    char **items;
    size_t count;
    cmill_error *error;
} name_list;

static cmill_status note_name(void *state, const char *name) {
    name_list *list = state;
    if (check_collection_name(name, NULL) != CMILL_OK) return CMILL_OK;
    char **items = realloc(list->items, (list->count + 1) * sizeof *items);
    if (items) list->items = items;
    char *copy = items ? strdup(name) : NULL;
    if (!copy) return FAIL_MEMORY(list->error, "the names");
    items[list->count++] = copy;
    return CMILL_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

json_t *catalog_names(const catalog *self, cmill_error *error) {
    name_list list = {.error = error};
    const bool is_read = visit_matching_names(self->root, "*", note_name, &list, error) == CMILL_OK;
    if (list.count > 0) qsort(list.items, list.count, sizeof *list.items, compare_names);
    json_t *names = is_read ? json_array() : NULL;
    for (size_t i = 0; i < list.count; i++) {
        if (names) names = with_item(names, json_string(list.items[i]));
        free(list.items[i]);
    }
    free(list.items);
    if (is_read && !names) (void)FAIL_MEMORY(error, "the names");
    return names;
}

json_t *catalog_open_names(catalog *self) {
    json_t *names = json_array();
    mutex_lock(&self->lock);
    for (const open_collection *each = self->open; each; each = each->next)
        names = with_item(names, json_string(each->name));
    mutex_unlock(&self->lock);
    return names;
}

/* ---- Open collections ---- */

static void close_collection(open_collection *self) {
    if (!self) return;
    cmill_collection_destroy(self->handle);
    condition_destroy(&self->queue_has_moved);
    mutex_destroy(&self->queue_lock);
    free(self);
}

static void unlist(catalog *self, open_collection *entry) {
    open_collection **link = &self->open;
    while (*link != entry) link = &(*link)->next;
    *link = entry->next;
    entry->is_listed = false;
}

/* Takes the listed collection of this name. If there is none, it takes `fresh`, which may be NULL,
 * and lists that last. */
static open_collection *take_listed(catalog *self, const char *name, open_collection *fresh) {
    mutex_lock(&self->lock);
    open_collection **link = &self->open;
    while (*link && strcmp((*link)->name, name) != 0) link = &(*link)->next;
    if (!*link) *link = fresh;
    open_collection *entry = *link;
    if (entry) {
        entry->is_listed = true;
        entry->users++;
    }
    mutex_unlock(&self->lock);
    return entry;
}

void catalog_mark_used(catalog *self, open_collection *taken) {
    mutex_lock(&self->lock);
    if (taken->is_listed) {
        unlist(self, taken);
        taken->next = self->open;
        taken->is_listed = true;
        self->open = taken;
    }
    mutex_unlock(&self->lock);
}

/* Closes the unused collection that was used longest ago, if too many are open. */
static void close_one_if_crowded(catalog *self) {
    open_collection *oldest = NULL;
    size_t count = 0;
    mutex_lock(&self->lock);
    for (open_collection *each = self->open; each; each = each->next, count++)
        if (each->users == 0) oldest = each;
    if (count <= self->max_open) oldest = NULL;
    if (oldest) unlist(self, oldest);
    mutex_unlock(&self->lock);
    close_collection(oldest);
}

cmill_status catalog_take(catalog *self, const char *name, uint32_t nbits, open_collection **taken,
                          cmill_error *error) {
    *taken = take_listed(self, name, NULL);
    if (*taken) return CMILL_OK;
    open_collection *fresh = malloc(sizeof *fresh);
    if (!fresh) return FAIL_MEMORY(error, "a collection");
    *fresh = (open_collection){.queue_lock = MUTEX_INITIALIZER,
                               .queue_has_moved = CONDITION_INITIALIZER};
    snprintf(fresh->name, sizeof fresh->name, "%s", name);
    char path[PATH_CAPACITY];
    cmill_join_path(path, self->root, name);
    const cmill_collection_options options = {
        .struct_size = sizeof options, .nbits = nbits, .create = nbits != 0};
    mutex_lock(catalog_opening_lock(self, name));
    const cmill_status status =
        cmill_collection_open(self->context, path, &options, &fresh->handle, NULL, error);
    if (status == CMILL_OK) *taken = take_listed(self, name, fresh);
    if (*taken != fresh) close_collection(fresh);
    mutex_unlock(catalog_opening_lock(self, name));
    return status;
}

void catalog_give(catalog *self, open_collection *taken) {
    if (!taken) return;
    mutex_lock(&self->lock);
    const bool is_done = --taken->users == 0 && !taken->is_listed;
    mutex_unlock(&self->lock);
    if (is_done) close_collection(taken);
    close_one_if_crowded(self);
}

void catalog_forget(catalog *self, open_collection *taken) {
    mutex_lock(&self->lock);
    if (taken->is_listed) unlist(self, taken);
    mutex_unlock(&self->lock);
}

void catalog_close(catalog *self) {
    while (self->open) {
        open_collection *entry = self->open;
        self->open = entry->next;
        close_collection(entry);
    }
}
