/* Matches each --user, --password and switch to its pools, by its place among the --pool
 * options. */
#include "mine/ergo/pool_options.h"

#include "framework/arguments.h"
#include "mine/ergo/address.h"

#include <string.h>

enum { MAX_LOGIN_LENGTH = 1200 };

typedef struct {
    const invocation *use;
    pool_list *list;
    pool_login common; /* what the next pool starts with */
} pool_reader;

static bool is_named(const given_option *given, const char *name) {
    return strcmp(given->option->name, name) == 0;
}

static cmill_status check_text(const given_option *given, cmill_error *error) {
    json_t *text = strlen(given->value) <= MAX_LOGIN_LENGTH ? json_string(given->value) : NULL;
    const bool is_good = text;
    json_decref(text);
    if (is_good) return CMILL_OK;
    return FAIL_INPUT(error, "%s is not UTF-8 text of at most %d bytes", given->option->name,
                      MAX_LOGIN_LENGTH);
}

/* Applies one option. A user or password applies to the pool before it and to those after it. A
 * switch applies only to the pool before it, or to every pool if it comes before them all. */
static cmill_status take_option(pool_reader *self, const given_option *given) {
    pool_list *list = self->list;
    cmill_error *error = self->use->error;
    pool_login *latest = list->count ? &list->pools[list->count - 1].login : &self->common;
    if (is_named(given, "--pool")) {
        if (list->count == MAX_POOLS) return FAIL_INPUT(error, "give at most %d pools", MAX_POOLS);
        pool_connection *added = &list->pools[list->count++];
        added->login = self->common;
        return parse_url(&added->url, "--pool", given->value, URL_STRATUM, error);
    }
    if (is_named(given, "--user")) latest->user = self->common.user = given->value;
    if (is_named(given, "--password")) latest->password = self->common.password = given->value;
    if (is_named(given, "--multiply-target")) latest->multiplies_target = true;
    if (is_named(given, "--extranonce-subscribe")) latest->asks_for_prefixes = true;
    return check_text(given, error);
}

/* Applies the pools' options from the configuration file, or else those from the command line. */
static cmill_status take_options(pool_reader *self, bool from_file) {
    const invocation *use = self->use;
    for (const given_option *given = use->given; given < use->given + use->given_count; given++)
        if (given->option->flags & OPTION_IN_ORDER && (given->from_file != NULL) == from_file)
            TRY(take_option(self, given));
    return CMILL_OK;
}

static size_t count_in_file(const invocation *use, const char *name) {
    size_t count = 0;
    for (const given_option *given = use->given; given < use->given + use->given_count; given++)
        if (given->from_file && is_named(given, name)) count++;
    return count;
}

cmill_status read_pools(const invocation *use, pool_list *list) {
    const bool file_has_pools = count_in_file(use, "--pool") > 0;
    if (!file_has_pools &&
        (count_in_file(use, "--user") > 1 || count_in_file(use, "--password") > 1))
        return FAIL_INPUT(use->error, "--config has several logins, and which is for --pool is not "
                                      "clear; put the pools in the file, or leave one login there");
    pool_reader reader = {.use = use, .list = list, .common.password = "x"};
    /* The pools come either all from the file or all from the command line. The options in the
     * other place apply to every pool, so they are taken first. */
    TRY(take_options(&reader, !file_has_pools));
    TRY(take_options(&reader, file_has_pools));
    for (const pool_connection *pool = list->pools; pool < list->pools + list->count; pool++) {
        if (!pool->login.user || !*pool->login.user)
            return FAIL_INPUT(use->error,
                              "%s has no login; put --user ADDRESS.WORKER right after its --pool",
                              pool->url.name);
        if (!option_value(use, "--no-address-check"))
            TRY(cmill_fail_in(use->error, check_payout_address(pool->login.user, use->error),
                              "--user"));
    }
    return CMILL_OK;
}
