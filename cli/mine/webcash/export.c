/* The command `webcash export`, which prints the claim codes of the coins in a journal. It is the
 * only place where a secret is shown. */
#include "framework/arguments.h"
#include "framework/output.h"
#include "mine/mine_commands.h"
#include "mine/output_paths.h"
#include "mine/run.h"
#include "mine/webcash/finds.h"
#include "mine/webcash/server.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    claim_code code;
    int64_t find;
    bool is_damaged;
    bool is_replacement;   /* The server has confirmed that it made this coin out of `revealed`. */
    public_claim revealed; /* of the same find */
} listed_coin;

typedef struct {
    char folder[PATH_CAPACITY];
    bool asks_server, lists_unsettled;
    listed_coin *coins;
    coin_query *queries; /* one for each coin */
    size_t count, capacity;
    size_t unsettled; /* finds that are sent or accepted, but not yet replaced */
    size_t doubtful;  /* those, and the finds that went stale after they were sent */
    size_t damaged;   /* finds that are left out */
    int64_t first_damaged;
    size_t forgotten; /* replaced finds whose replacement the server has no record of */
    int64_t first_forgotten;
} coin_list;

static void note_damage(coin_list *list, int64_t find) {
    if (list->damaged == 0 || find < list->first_damaged) list->first_damaged = find;
    list->damaged++;
}

static cmill_status add_coin(coin_list *list, listed_coin coin, const public_claim *claim,
                             cmill_error *error) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        void *coins = realloc(list->coins, list->capacity * sizeof *list->coins);
        if (coins) list->coins = coins;
        void *queries = realloc(list->queries, list->capacity * sizeof *list->queries);
        if (queries) list->queries = queries;
        if (!coins || !queries) return FAIL_MEMORY(error, "the claim codes");
    }
    list->coins[list->count] = coin;
    list->queries[list->count++] = (coin_query){.claim = *claim};
    return CMILL_OK;
}

/* Lists the codes of a find that may hold its coin. If a server is to be asked, that is every code
 * that could hold one whatever the journal says, since the journal may be an old backup. */
static cmill_status take_find(void *state, const webcash_find *find, find_damage damage,
                              cmill_error *error) {
    coin_list *list = state;
    if (damage.is_unreadable) {
        note_damage(list, find->id);
        return CMILL_OK;
    }
    const bool is_unsettled = find->state == FIND_SENT || find->state == FIND_ACCEPTED;
    if (is_unsettled) list->unsettled++;
    /* The miner may have closed such a find although no health check could be had. */
    const bool is_doubtful = is_unsettled || (find->state == FIND_STALE && find->was_sent);
    if (is_doubtful) list->doubtful++;
    const bool lists_both = list->asks_server || (list->lists_unsettled && is_doubtful);
    const bool is_replaced = find->state == FIND_REPLACED;
    const listed_coin revealed = {
        .code = find->revealed_code, .find = find->id, .is_damaged = damage.in_revealed_code};
    if (find->state == FIND_ACCEPTED || (lists_both && !is_replaced))
        TRY(add_coin(list, revealed, &find->revealed, error));
    const listed_coin private = {.code = find->private_code,
                                 .find = find->id,
                                 .is_damaged = damage.in_private_code,
                                 .is_replacement = is_replaced,
                                 .revealed = find->revealed};
    if (is_replaced || lists_both) TRY(add_coin(list, private, &find->private, error));
    return CMILL_OK;
}

/* Reads the journal and closes it again before anything slow is done, since a running miner has to
 * wait for its readers. */
static cmill_status read_coins(const invocation *use, const char *server, coin_list *list) {
    journal finds = {0};
    cmill_status status = finds_open_to_read(&finds, list->folder, server, use->error);
    if (status == CMILL_OK) status = finds_check_all(&finds, take_find, list, use->error);
    journal_close(&finds);
    return status;
}

/* Asks the server about any number of coins, and tries each request a few times. */
static cmill_status check_all(channel *server, coin_query *queries, size_t total,
                              cmill_error *error) {
    enum { TRIES = 4 };
    unsigned failures = 0;
    size_t done = 0;
    while (done < total) {
        const size_t count = min_u64(COINS_IN_A_CHECK, total - done);
        const cmill_status status = check_coins(server, queries + done, count, true, error);
        if (status == CMILL_ERROR_MEMORY) return status;
        if (status == CMILL_OK) {
            done += count;
            failures = 0;
            continue;
        }
        failures++;
        if (failures == TRIES)
            return FAIL(error, status, "%s: %s; --unsettled in place of --server needs no answer",
                        server->url->name, error->message);
        channel_pause(server, backoff_seconds(failures, 0.25, 1));
    }
    return CMILL_OK;
}

/* Finds out why the server does not know a replacement that it once confirmed. If the server has
 * the replaced coin as spent, the replacement's code in the journal must be damaged; this shows
 * even for a find with no hash. Otherwise the server has forgotten the coin. */
static cmill_status explain_unknown_coins(channel *server, coin_list *list, cmill_error *error) {
    for (size_t next = 0; next < list->count;) {
        listed_coin *unknown[COINS_IN_A_CHECK];
        coin_query queries[COINS_IN_A_CHECK];
        size_t count = 0;
        for (; next < list->count && count < COINS_IN_A_CHECK; next++) {
            listed_coin *coin = &list->coins[next];
            if (!coin->is_replacement || coin->is_damaged ||
                list->queries[next].health != NEVER_SEEN)
                continue;
            unknown[count] = coin;
            queries[count++] = (coin_query){.claim = coin->revealed};
        }
        TRY(check_all(server, queries, count, error));
        for (size_t i = 0; i < count; i++) {
            if (queries[i].health == SPENT) {
                unknown[i]->is_damaged = true;
            } else {
                if (list->forgotten == 0) list->first_forgotten = unknown[i]->find;
                list->forgotten++;
            }
        }
    }
    return CMILL_OK;
}

static cmill_status ask_server(invocation *use, const server_url *url, coin_list *list) {
    miner asker;
    channel server = {0};
    cmill_status status = miner_open(&asker, use, "webcash", WEBCASH_TIMEOUT_SECONDS);
    if (status == CMILL_OK) status = open_webcash_channel(&asker, &server, url, use->error);
    if (status == CMILL_OK) status = check_all(&server, list->queries, list->count, use->error);
    if (status == CMILL_OK) status = explain_unknown_coins(&server, list, use->error);
    channel_close(&server);
    miner_close(&asker);
    return status;
}

/* Drops the codes that are damaged, and those that the server does not have as live. A secret that
 * the server knows is intact, whatever else in its find is damaged. Each code takes the amount that
 * the server gave. */
static void keep_good_coins(coin_list *list) {
    size_t kept = 0;
    int64_t last_damaged = 0;
    for (size_t i = 0; i < list->count; i++) {
        listed_coin coin = list->coins[i];
        const coin_query *answer = list->asks_server ? &list->queries[i] : NULL;
        if (coin.is_damaged && (!answer || answer->health == NEVER_SEEN)) {
            if (coin.find != last_damaged) note_damage(list, coin.find);
            last_damaged = coin.find;
            continue;
        }
        if (answer && answer->health != LIVE) continue;
        if (answer)
            snprintf(coin.code.text, sizeof coin.code.text, "e%s%s",
                     format_amount(answer->claim.amount).text,
                     strchr(list->coins[i].code.text, ':'));
        list->coins[kept++] = coin;
    }
    list->count = kept;
}

static cmill_status report_damage(const invocation *use, const coin_list *list) {
    if (list->damaged == 0) return CMILL_OK;
    cmill_error report;
    cmill_error_format(&report, "find %" PRId64 " is damaged", list->first_damaged);
    if (list->damaged > 1)
        cmill_error_format(&report, "%zu finds are damaged, and the first is find %" PRId64,
                           list->damaged, list->first_damaged);
    cmill_error_format(&report,
                       "the journal in " PATH_FORMAT ": %s; keep the file, since it may hold coins",
                       list->folder, report.message);
    if (!option_value(use, "--skip-damaged"))
        return FAIL_DAMAGED(use->error, "%s, and add --skip-damaged for the other codes",
                            report.message);
    print_warning(report.message);
    return CMILL_OK;
}

static void warn_of_forgotten_coins(const coin_list *list) {
    if (list->forgotten == 0) return;
    cmill_error report;
    cmill_error_format(
        &report,
        "the server does not know the code of find %" PRId64 ", which it once "
        "confirmed; %zu such code%s left out, and export prints them without --server",
        list->first_forgotten, list->forgotten, list->forgotten == 1 ? " is" : "s are");
    print_warning(report.message);
}

static json_t *code_as_json(const void *coins, size_t index) {
    return json_string(((const listed_coin *)coins)[index].code.text);
}

static cmill_status export_into(invocation *use, coin_list *list) {
    const char *server = option_value(use, "--server");
    server_url url;
    list->asks_server = server;
    list->lists_unsettled = option_value(use, "--unsettled");
    TRY(read_state_folder(use, "webcash", list->folder));
    if (server) TRY(parse_url(&url, "--server", server, URL_WEB, use->error));
    TRY(read_coins(use, server ? url.identity : NULL, list));
    if (server) TRY(ask_server(use, &url, list));
    keep_good_coins(list);
    TRY(report_damage(use, list));
    warn_of_forgotten_coins(list);
    if (list->doubtful > 0 && list->lists_unsettled && !server)
        print_warning("each find that is not settled has two codes here, and at most one is good");
    else if (list->unsettled > 0)
        print_warning(server ? "a find is not settled, so webcash mine may yet change its code"
                             : "a find is not settled, so its code may be missing or spent; add "
                               "--server or --unsettled, or let webcash mine finish");
    if (use->json)
        return print_json_with_list(use,
                                    json_pack("{s:I}", "unsettled", (json_int_t)list->unsettled),
                                    "codes", list->coins, list->count, code_as_json);
    for (size_t i = 0; i < list->count; i++) print_text("%s\n", list->coins[i].code.text);
    return CMILL_OK;
}

static cmill_status export_coins(invocation *use) {
    coin_list list = {0};
    const cmill_status status = export_into(use, &list);
    free(list.coins);
    free(list.queries);
    return status;
}

const command webcash_export_command = {
    .name = "webcash export",
    .summary = "Print the claim codes of mined coins, for a wallet to insert",
    .options =
        (const option[]){
            {"--state", "DIR", "the folder that webcash mine was given, if any", OPTION_ONCE},
            {"--server", "URL", "print only those still unspent there", OPTION_ONCE},
            {"--skip-damaged", NULL, "leave out damaged codes with a warning, instead of failing",
             0},
            {"--unsettled", NULL, "also print both codes of each find that is not settled", 0},
            CONNECTION_OPTIONS,
            {0},
        },
    .ignores_device = true,
    .run = export_coins,
};
