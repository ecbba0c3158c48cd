/* Sets up and runs libcurl transfers. It uses libcurl's "multi" interface, so that a transfer can
 * be given up when the channel's owner stops. */
#include "net/channel.h"

#include "base/ascii.h"
#include "format/codec.h"
#include "net/secrets.h"
#include "os/clock.h"
#include "os/environment.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { POLL_MILLISECONDS = 50 };

/* This is CURLMOPT_QUICK_EXIT, which headers older than libcurl 8.20 lack. */
#define MULTI_QUICK_EXIT ((CURLMoption)21)

static cmill_status check_pins(const char *pins, const server_url *url, cmill_error *error) {
    static const char start[] = "sha256//";
    enum { DIGITS = 43 };
    const char *at = pins;
    do {
        const bool has_start = strncmp(at, start, strlen(start)) == 0;
        if (has_start) at += strlen(start);
        if (!has_start || cmill_base64_span(at, strcspn(at, "=")) != DIGITS || at[DIGITS] != '=' ||
            (at[DIGITS + 1] && at[DIGITS + 1] != ';'))
            return FAIL_INPUT(error, "--tls-pin is not valid; give sha256// and the 44 base64 "
                                     "characters of a public key's hash, with ; between pins");
        at += DIGITS + 1;
    } while (*at++);
    if (url->is_secure) return CMILL_OK;
    return FAIL_INPUT(error, "--tls-pin cannot protect %s, which does not use TLS", url->name);
}

static cmill_status read_proxy(channel *self, const char *proxy, cmill_error *error) {
    if (proxy && *proxy && !ascii_equal_ignoring_case(proxy, "none")) {
        self->proxy_kind = PROXY_GIVEN;
        TRY(parse_url(&self->proxy, "--proxy", proxy, URL_PROXY, error));
        channel_keep_url_secrets(self, &self->proxy);
    } else if (proxy || self->url->is_loopback) {
        /* A proxy from the environment could not reach this machine's own servers. */
        self->proxy_kind = PROXY_NONE;
    }
    return CMILL_OK;
}

cmill_status channel_open(channel *self, const channel_settings *settings, cmill_error *error) {
    *self = (channel){.owner = settings->owner,
                      .url = settings->url,
                      .timeout = settings->timeout,
                      .ca_file = settings->ca_file,
                      .pins = settings->pins,
                      .quiet_until = &self->own_quiet_until};
    if (self->pins) TRY(check_pins(self->pins, self->url, error));
    TRY(read_proxy(self, settings->proxy, error));
    channel_keep_url_secrets(self, self->url);
    /* Most programs honour this variable, but libcurl leaves it to its caller. */
    const char *from_environment = cmill_environment("SSL_CERT_FILE");
    if (!self->ca_file && !self->pins) self->ca_file = from_environment;
    self->multi = libcurl.curl_multi_init();
    if (!self->multi) return FAIL_MEMORY(error, "a connection");
    /* Do not wait for a name lookup that hangs. An older libcurl refuses this, harmlessly. */
    libcurl.curl_multi_setopt(self->multi, MULTI_QUICK_EXIT, 1L);
    return CMILL_OK;
}

void channel_close(channel *self) {
    channel_release(self);
    if (self->multi) libcurl.curl_multi_cleanup(self->multi);
    self->multi = NULL;
}

/* This is CURLSSLOPT_REVOKE_BEST_EFFORT, which headers before version 7.70 lack. */
#define SSL_REVOKE_BEST_EFFORT (1L << 3)

static cmill_status set_trust(channel *self, cmill_error *error) {
    if (self->pins && SET_OPTION(self, CURLOPT_PINNEDPUBLICKEY, self->pins) != CURLE_OK)
        return FAIL(error, CMILL_ERROR_IO, "this libcurl cannot check --tls-pin");
    const bool checks_certificate = !self->pins || self->ca_file;
    SET_OPTION(self, CURLOPT_SSL_VERIFYPEER, checks_certificate ? 1L : 0L);
    SET_OPTION(self, CURLOPT_SSL_VERIFYHOST, checks_certificate ? 2L : 0L);
    /* Only on Windows does libcurl check whether a certificate has been revoked. This option
     * accepts one that cannot be checked, such as one from a pool's own authority. */
    SET_OPTION(self, CURLOPT_SSL_OPTIONS, SSL_REVOKE_BEST_EFFORT);
    if (self->ca_file) {
        SET_OPTION(self, CURLOPT_CAINFO, self->ca_file);
        SET_OPTION(self, CURLOPT_CAPATH, (const char *)NULL);
    }
    return CMILL_OK;
}

cmill_status channel_prepare(channel *self, const char *path, double timeout, cmill_error *error) {
    char address[sizeof self->url->address + 64];
    snprintf(address, sizeof address, "%s%s", self->url->address, path);
    self->easy = libcurl.curl_easy_init();
    if (!self->easy || SET_OPTION(self, CURLOPT_URL, address) != CURLE_OK)
        return FAIL_MEMORY(error, "a request");
    self->curl_message[0] = '\0';
    SET_OPTION(self, CURLOPT_ERRORBUFFER, self->curl_message);
    SET_OPTION(self, CURLOPT_NOSIGNAL, 1L);
    SET_OPTION(self, CURLOPT_USERAGENT, USER_AGENT);
    SET_OPTION(self, CURLOPT_TIMEOUT_MS, (long)fmin(timeout * 1000 + 1, INT32_MAX));
    SET_OPTION(self, CURLOPT_TCP_KEEPALIVE, 1L);
    TRY(set_trust(self, error));
    if (self->proxy_kind != PROXY_FROM_ENVIRONMENT) {
        /* The address is empty for PROXY_NONE, and $no_proxy must not exempt a server. */
        if (SET_OPTION(self, CURLOPT_PROXY, self->proxy.address) != CURLE_OK ||
            SET_OPTION(self, CURLOPT_NOPROXY, "") != CURLE_OK)
            return FAIL_MEMORY(error, "a request");
    }
    if (self->reconnects != *self->owner.reconnects) {
        self->reconnects = *self->owner.reconnects;
        SET_OPTION(self, CURLOPT_FRESH_CONNECT, 1L);
        SET_OPTION(self, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
    }
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Do not wait for a name lookup that hangs. */
    SET_OPTION(self, CURLOPT_QUICK_EXIT, 1L);
#endif
    return CMILL_OK;
}

/* Adds the proxy to the message of a failure, since the fault may be the proxy's. */
static void name_proxy(const channel *self, cmill_error *error) {
    if (self->proxy_kind == PROXY_GIVEN)
        cmill_error_reword(error, "%s (through the proxy %s)", error->message, self->proxy.name);
    if (self->proxy_kind != PROXY_FROM_ENVIRONMENT) return;
    /* libcurl takes the first of these that is set. */
    const bool is_secure = self->url->is_secure;
    const char *const variables[] = {is_secure ? "https_proxy" : "http_proxy",
                                     is_secure ? "HTTPS_PROXY" : "http_proxy", "all_proxy",
                                     "ALL_PROXY"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = cmill_environment(variables[i]);
        if (!value) continue;
        const char *login_end = strrchr(value, '@');
        cmill_error_reword(error, "%s ($%s names the proxy %.200s, which --proxy none turns off)",
                           error->message, variables[i], login_end ? login_end + 1 : value);
        return;
    }
}

/* Returns libcurl's message without secrets. libcurl quotes a proxy that it cannot parse, login and
 * all, with or without a scheme. If the message was cut short, the login may have lost its @. */
static cmill_error curl_words(const channel *self, CURLcode code) {
    const char *text = *self->curl_message ? self->curl_message : libcurl.curl_easy_strerror(code);
    const char *quote = strchr(text, '\''), *scheme_end = strstr(text, "://");
    const char *start = scheme_end ? scheme_end + strlen("://") : NULL;
    if (quote && (!start || quote < start)) start = quote + 1;
    const char *end = strlen(text) >= CURL_ERROR_SIZE - 2 ? strchr(text, '\0') : strrchr(text, '@');
    cmill_error words;
    if (start && end && start < end)
        cmill_error_format(&words, "%.*s" HIDDEN "%s", (int)(start - text), text, end);
    else
        cmill_error_format(&words, "%s", text);
    char *hidden = channel_hide_secrets(self, words.message);
    cmill_error_format(&words, "%s", hidden ? hidden : HIDDEN);
    free(hidden);
    return words;
}

/* Turns the result of a transfer into a status and a message. `lacks_memory` says that an
 * allocation really failed during the transfer. */
static cmill_status describe_result(const channel *self, CURLcode code, bool lacks_memory,
                                    cmill_error *error) {
    if (code == CURLE_OK) return CMILL_OK;
    /* Before version 8.6, libcurl gives this code for a server's overlong header too. */
    if (code == CURLE_OUT_OF_MEMORY && lacks_memory) return FAIL_MEMORY(error, "a request");
    const cmill_error from_curl = curl_words(self, code);
    const char *words = from_curl.message;
    if (code == CURLE_SSL_PINNEDPUBKEYNOTMATCH)
        return FAIL(error, CMILL_ERROR_IO, "its public key is not one that --tls-pin names");
    /* libcurl has one code for an unknown authority and for a wrong name. */
    if (code == CURLE_PEER_FAILED_VERIFICATION && strstr(words, "subject name"))
        return FAIL(error, CMILL_ERROR_IO,
                    "its certificate is not trusted, since it is for another name (%s); to trust "
                    "its key under any name, give --tls-pin alone",
                    words);
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return FAIL(error, CMILL_ERROR_IO,
                    "its certificate is not trusted (%s); give --tls-pin for a self-signed one, or "
                    "--ca-file for a private authority",
                    words);
    cmill_error_format(error, "%s%s", words,
                       code == CURLE_OPERATION_TIMEDOUT ? "; --timeout sets the limit" : "");
    name_proxy(self, error);
    return CMILL_ERROR_IO;
}

cmill_status channel_perform(channel *self, double grace_seconds, cmill_error *error) {
    bool lacks_memory = false;
    CURLMcode code = libcurl.curl_multi_add_handle(self->multi, self->easy);
    int running = 1;
    while (code == CURLM_OK && running) {
        const double stop_time = self->owner.stop_time(self->owner.state);
        if (monotonic_seconds() >= stop_time + grace_seconds)
            return FAIL(error, CMILL_CANCELLED, "there was no answer before the miner stopped");
        channel_unlock_owner(self);
        errno = 0;
        code = libcurl.curl_multi_perform(self->multi, &running);
        if (errno == ENOMEM) lacks_memory = true;
        if (code == CURLM_OK && running)
            code = libcurl.curl_multi_poll(self->multi, NULL, 0, POLL_MILLISECONDS, NULL);
        channel_lock_owner(self);
    }
    if (code == CURLM_OUT_OF_MEMORY) return FAIL_MEMORY(error, "a request");
    int left;
    const CURLMsg *done =
        code == CURLM_OK ? libcurl.curl_multi_info_read(self->multi, &left) : NULL;
    if (!done) return FAIL(error, CMILL_ERROR_IO, "libcurl failed with code %d", (int)code);
    return describe_result(self, done->data.result, lacks_memory, error);
}

void channel_release(channel *self) {
    if (!self->easy) return;
    channel_unlock_owner(self); /* Closing a TLS connection may wait for the peer. */
    libcurl.curl_multi_remove_handle(self->multi, self->easy);
    libcurl.curl_easy_cleanup(self->easy);
    channel_lock_owner(self);
    self->easy = NULL;
}
