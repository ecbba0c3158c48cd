/* Records a channel's secrets, and replaces them in text. */
#include "net/secrets.h"

#include "base/text_copy.h"
#include "base/util.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_SECRET_SIZE = 4, MIN_KEY_IN_URL_SIZE = 6 };

static void keep_bytes(channel *self, const char *secret, size_t size) {
    char *end = self->secrets;
    while (*end) end += strlen(end) + 1;
    /* The list has room for the longest URLs and password, and needs two terminators. */
    if (size >= MIN_SECRET_SIZE && size + 2 <= sizeof self->secrets - (size_t)(end - self->secrets))
        memcpy(end, secret, size);
}

void channel_keep_secret(channel *self, const char *secret) {
    keep_bytes(self, secret, strlen(secret));
    json_t *string = json_string(secret);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    if (quoted && strchr(quoted, '\\')) keep_bytes(self, quoted + 1, strlen(quoted) - 2);
    free(quoted);
    json_decref(string);
}

void channel_keep_url_secrets(channel *self, const server_url *url) {
    const char *at = strstr(url->address, "://") + strlen("://");
    const size_t login_size = strcspn(at, "@/?"), user_size = strcspn(at, ":@");
    if (at[login_size] == '@') {
        const size_t skipped = user_size < login_size ? user_size + 1 : 0;
        keep_bytes(self, at + skipped, login_size - skipped);
    }
    for (at += strcspn(at, "/?"); *at;) {
        const size_t size = strcspn(++at, "/?&=#");
        if (size >= MIN_KEY_IN_URL_SIZE) keep_bytes(self, at, size);
        at += size;
    }
}

/* Returns the size of the longest secret that `text` starts with, or 0. */
static size_t secret_at(const channel *self, const char *text) {
    size_t longest = 0;
    for (const char *secret = self->secrets; *secret; secret += strlen(secret) + 1)
        if (strncmp(text, secret, strlen(secret)) == 0) longest = max_u64(longest, strlen(secret));
    return longest;
}

char *channel_hide_secrets(const channel *self, const char *text) {
    /* The mark is twice as long as the shortest secret. */
    char *hidden = malloc(2 * strlen(text) + 1), *end = hidden;
    if (!hidden) return NULL;
    while (*text) {
        const size_t size = secret_at(self, text);
        if (size == 0) {
            *end++ = *text++;
            continue;
        }
        memcpy(end, HIDDEN, sizeof HIDDEN);
        end += strlen(HIDDEN);
        text += size;
    }
    *end = '\0';
    if (self->hide_more) self->hide_more(hidden);
    return hidden;
}

/* JSON has several ways to escape a character. If `text` has a secret once it is rewritten in
 * Jansson's way, this returns that form with the secret hidden. Otherwise it returns NULL. */
static char *hide_escaped_secrets(const channel *self, const char *text) {
    if (!strchr(text, '\\')) return NULL;
    json_t *value = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    char *plain = json_dumps(value, JSON_COMPACT);
    char *hidden = plain ? channel_hide_secrets(self, plain) : NULL;
    if (hidden && strcmp(hidden, plain) == 0) {
        free(hidden);
        hidden = NULL;
    }
    free(plain);
    json_decref(value);
    return hidden;
}

void channel_trace(const channel *self, bool is_sent, const char *heading, const char *bytes,
                   size_t size) {
    char *text = self->owner.trace ? copy_of_text(bytes ? bytes : "", bytes ? size : 0) : NULL;
    if (!text) return;
    char *hidden = hide_escaped_secrets(self, text);
    if (!hidden) hidden = channel_hide_secrets(self, text);
    if (hidden) {
        cmill_error line;
        cmill_error_format(&line, "%s%s%s", heading, *heading && *hidden ? " " : "", hidden);
        self->owner.trace(self->owner.state, self->url->name, is_sent, line.message);
    }
    free(hidden);
    free(text);
}
