/* Matches each --user, --password and switch to its pools, by its place among the --pool
 * options. */
#include "mine/ergo/pool_options.h"

#include "framework/arguments.h"
#include "mine/ergo/address.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const invocation *use;
    pool_list *list;
    pool_login common; /* what the next pool starts with */
} pool_reader;

static bool is_named(const given_option *given, const char *name) {
    return strcmp(given->option->name, name) == 0;
}

static cmill_status check_text(const char *name, const char *value, cmill_error *error) {
    json_t *text = strlen(value) <= MAX_LOGIN_LENGTH ? json_string(value) : NULL;
    const bool is_good = text;
    json_decref(text);
    if (is_good) return CMILL_OK;
    return FAIL_INPUT(error, "%s is not UTF-8 text of at most %d bytes", name, MAX_LOGIN_LENGTH);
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
        TRY(parse_url(&added->given_url, "--pool", given->value, URL_STRATUM, error));
        added->url = added->given_url;
        return CMILL_OK;
    }
    if (is_named(given, "--user")) latest->user = self->common.user = given->value;
    if (is_named(given, "--password")) latest->password = self->common.password = given->value;
    if (is_named(given, "--multiply-target")) latest->multiplies_target = true;
    if (is_named(given, "--extranonce-subscribe")) latest->asks_for_prefixes = true;
    return check_text(given->option->name, given->value, error);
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

/* Gives each pool before the first --user that login, as in --pool A --pool B --user X. */
static void share_first_login(pool_list *list) {
    for (size_t i = list->count; i > 1; i--) {
        pool_login *login = &list->pools[i - 2].login;
        const pool_login *next = &list->pools[i - 1].login;
        if (login->user) continue;
        login->user = next->user;
        if (!login->password) login->password = next->password;
    }
}

static cmill_status add_worker_name(const invocation *use, pool_connection *pool) {
    const char *name = option_value(use, "--worker");
    if (!name || !*name) return CMILL_OK;
    TRY(check_text("--worker", name, use->error));
    if (!option_value(use, "--no-address-check") && strpbrk(pool->login.user, WORKER_SEPARATORS))
        return FAIL_INPUT(use->error, "--user names a worker, and so does --worker; keep one");
    snprintf(pool->user_and_worker, sizeof pool->user_and_worker, "%s.%s", pool->login.user, name);
    pool->login.user = pool->user_and_worker;
    return CMILL_OK;
}

cmill_status read_pools(const invocation *use, pool_list *list) {
    const bool file_has_pools = count_in_file(use, "--pool") > 0;
    if (!file_has_pools &&
        (count_in_file(use, "--user") > 1 || count_in_file(use, "--password") > 1))
        return FAIL_INPUT(use->error, "--config has several logins, and which is for --pool is not "
                                      "clear; put the pools in the file, or leave one login there");
    pool_reader reader = {.use = use, .list = list};
    /* The pools come either all from the file or all from the command line. The options in the
     * other place apply to every pool, so they are taken first. */
    TRY(take_options(&reader, !file_has_pools));
    TRY(take_options(&reader, file_has_pools));
    share_first_login(list);
    for (pool_connection *pool = list->pools; pool < list->pools + list->count; pool++) {
        if (!pool->login.user || !*pool->login.user)
            return FAIL_INPUT(use->error,
                              "%s has no login; put --user ADDRESS.WORKER right after its --pool",
                              pool->url.name);
        if (!pool->login.password) pool->login.password = "x";
        TRY(add_worker_name(use, pool));
        if (!option_value(use, "--no-address-check"))
            TRY(cmill_fail_in(use->error, check_payout_address(pool->login.user, use->error),
                              "--user"));
    }
    return CMILL_OK;
}
