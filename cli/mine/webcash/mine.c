/* The command `webcash mine`: its options, and the plan that opens the journal and starts the
 * threads. */
#include "framework/arguments.h"
#include "mine/events.h"
#include "mine/mine_commands.h"
#include "mine/output_paths.h"
#include "mine/run.h"
#include "mine/webcash/backlog.h"
#include "mine/webcash/hashing.h"
#include "mine/webcash/queue.h"
#include "mine/webcash/server.h"
#include "mine/webcash/target.h"

static cmill_status open_webcash(miner *owner, void *state) {
    webcash_miner *self = state;
    const invocation *use = owner->use;
    self->miner = owner;
    TRY(parse_url(&self->url, "--server", option_value(use, "--server"), URL_WEB, use->error));
    if (!option_value(use, "--accept-terms"))
        return FAIL_INPUT(use->error,
                          "each report says that you accept the server's terms; read them at "
                          "%.400s/terms/text, then add --accept-terms",
                          url_without_path(self->url.identity).text);
    TRY(open_webcash_channel(owner, &self->polling, &self->url, use->error));
    TRY(open_webcash_channel(owner, &self->settling, &self->url, use->error));
    self->polling.quiet_until = self->settling.quiet_until;
    TRY(finds_open(&self->finds, owner->state_folder, self->url.identity, use->error));
    TRY(finds_count(&self->finds, FIND_FOUND, &self->backlog, use->error));
    TRY(finds_add_up(&self->finds, &self->balance, use->error));
    publish_figures(self);
    return finds_count(&self->finds, FIND_ACCEPTED, &self->accepted, use->error);
}

static void connect_webcash(void *state) {
    webcash_miner *self = state;
    if (!self->url.is_secure && !self->url.is_loopback)
        emit(self->miner, EVENT_WARNING, "warning", NULL,
             "%s is not https, so anyone on the way can take the coins", self->url.name);
    if (self->finds.was_empty)
        emit(self->miner, EVENT_WARNING, "warning", NULL,
             EMPTY_JOURNAL_FORMAT ". A new journal starts in its place", self->finds.path);
    miner_spawn(self->miner, save_finds, self);
    miner_spawn(self->miner, settle_finds, self);
    miner_spawn(self->miner, poll_target, self);
}

static void close_webcash(void *state) {
    webcash_miner *self = state;
    channel_close(&self->polling);
    channel_close(&self->settling);
    journal_close(&self->finds);
}

static cmill_status mine(invocation *use) {
    static const mining_plan plan = {.name = "webcash",
                                     .timeout = WEBCASH_TIMEOUT_SECONDS,
                                     .has_journal = true,
                                     .open = open_webcash,
                                     .connect = connect_webcash,
                                     .hash = hash_webcash,
                                     .finish = report_unsettled,
                                     .close = close_webcash,
                                     .state_size = sizeof(webcash_miner)};
    return run_miner(use, &plan);
}

const command webcash_mine_command = {
    .name = "webcash mine",
    .summary = "Mine Webcash, and keep the coins in a journal",
    .options =
        (const option[]){
            {"--server", "URL", "the Webcash server; there is no default",
             OPTION_REQUIRED | OPTION_ONCE},
            {"--state", "DIR", "the coins' folder" STATE_DEFAULT, OPTION_ONCE},
            {"--accept-terms", NULL, "you accept the terms at URL/terms/text", 0},
            {0},
        },
    .family_options = miner_options,
    .aliases = miner_aliases,
    .takes_card_numbers = true,
    .may_restart = true,
    .run = mine,
};
