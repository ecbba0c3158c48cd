#include "mine/ergo/pool_options.h"

#include "framework/arguments.h"
#include "mine/ergo/address.h"

enum { LONGEST_LOGIN = 1200 };

typedef struct {
    const invocation *use;
    pool_list *list;
    pool_login common; /* what the next pool starts with */
} pool_reader;

static bool is_named(const given_option *given, const char *name) {
    return strcmp(given->option->name, name) == 0;
}

static cmill_status check_text(const given_option *given, cmill_error *error) {
    json_t *text = strlen(given->value) <= LONGEST_LOGIN ? json_string(given->value) : NULL;
    const bool is_good = text;
    json_decref(text);
    if (is_good) return CMILL_OK;
    return FAIL_INPUT(error, "%s is not UTF-8 text of at most %d bytes", given->option->name,
                      LONGEST_LOGIN);
}

/* A user or password holds for the pool before it and those after. A switch holds for the pool
 * before it alone, or for all if it comes first. */
static cmill_status take_option(pool_reader *self, const given_option *given) {
    pool_list *list = self->list;
    cmill_error *error = self->use->error;
    pool_login *latest = list->count ? &list->pools[list->count - 1].login : &self->common;
    if (is_named(given, "--pool")) {
        if (list->count == MAX_POOLS) return FAIL_INPUT(error, "give at most %d pools", MAX_POOLS);
        pool_link *added = &list->pools[list->count++];
        added->login = self->common;
        return parse_url(&added->url, "--pool", given->value, URL_STRATUM, error);
    }
    if (is_named(given, "--user")) latest->user = self->common.user = given->value;
    if (is_named(given, "--password")) latest->password = self->common.password = given->value;
    latest->multiplies_target |= is_named(given, "--multiply-target");
    latest->asks_for_prefixes |= is_named(given, "--extranonce-subscribe");
    return check_text(given, error);
}

static cmill_status take_options(pool_reader *self, bool from_file) {
    const invocation *use = self->use;
    for (const given_option *given = use->given; given < use->given + use->given_count; given++)
        if (given->option->flags & OPTION_IN_ORDER && !given->from_file == !from_file)
            TRY(take_option(self, given));
    return CMILL_OK;
}

cmill_status read_pools(const invocation *use, pool_list *list) {
    /* The pools come from one source. What the other says holds for all, so it is taken first. */
    bool file_has_pools = false;
    size_t logins_in_file[2] = {0};
    for (const given_option *given = use->given; given < use->given + use->given_count; given++) {
        file_has_pools |= given->from_file && is_named(given, "--pool");
        logins_in_file[0] += given->from_file && is_named(given, "--user");
        logins_in_file[1] += given->from_file && is_named(given, "--password");
    }
    if (!file_has_pools && max_u64(logins_in_file[0], logins_in_file[1]) > 1)
        return FAIL_INPUT(use->error, "--config has several logins, and which is for --pool is not "
                                      "clear; put the pools in the file, or leave one login there");
    pool_reader reader = {use, list, .common.password = "x"};
    TRY(take_options(&reader, !file_has_pools));
    TRY(take_options(&reader, file_has_pools));
    for (const pool_link *pool = list->pools; pool < list->pools + list->count; pool++) {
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
