/* Sets up and runs libcurl transfers. It uses libcurl's "multi" interface, so that a transfer can
 * be given up when the channel's owner stops. */
#include "net/channel.h"

#include "os/clock.h"

#include <errno.h>
#include <stdlib.h>

enum { POLL_MILLISECONDS = 50 };

cmill_status channel_open(channel *self, const channel_settings *settings, cmill_error *error) {
    *self = (channel){.owner = settings->owner,
                      .url = settings->url,
                      .timeout = settings->timeout,
                      .ca_file = settings->ca_file};
    /* Most programs honour this variable, but libcurl leaves it to its caller. */
    const char *from_environment = getenv("SSL_CERT_FILE");
    if (!self->ca_file && from_environment && *from_environment) self->ca_file = from_environment;
    self->multi = libcurl.curl_multi_init();
    return self->multi ? CMILL_OK : FAIL_MEMORY(error, "a connection");
}

void channel_close(channel *self) {
    channel_release(self);
    if (self->multi) libcurl.curl_multi_cleanup(self->multi);
    self->multi = NULL;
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
    SET_OPTION(self, CURLOPT_TIMEOUT_MS, (long)(timeout * 1000) + 1);
    SET_OPTION(self, CURLOPT_TCP_KEEPALIVE, 1L);
    SET_OPTION(self, CURLOPT_SSL_VERIFYPEER, 1L);
    SET_OPTION(self, CURLOPT_SSL_VERIFYHOST, 2L);
    if (self->ca_file) {
        SET_OPTION(self, CURLOPT_CAINFO, self->ca_file);
        SET_OPTION(self, CURLOPT_CAPATH, (const char *)NULL);
    }
    /* A proxy from the environment could not reach this machine's own servers. */
    if (self->url->is_loopback) SET_OPTION(self, CURLOPT_PROXY, "");
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Do not wait for a name lookup that hangs. */
    SET_OPTION(self, CURLOPT_QUICK_EXIT, 1L);
#endif
    return CMILL_OK;
}

/* Turns the result of a transfer into a status and a message. `lacks_memory` says that an
 * allocation really failed during the transfer. */
static cmill_status describe_result(const channel *self, CURLcode code, bool lacks_memory,
                                    cmill_error *error) {
    if (code == CURLE_OK) return CMILL_OK;
    /* Before version 8.6, libcurl gives this code for a server's overlong header too. */
    if (code == CURLE_OUT_OF_MEMORY && lacks_memory) return FAIL_MEMORY(error, "a request");
    const char *words = *self->curl_message ? self->curl_message : libcurl.curl_easy_strerror(code);
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return FAIL(error, CMILL_ERROR_IO,
                    "its certificate is not trusted (%s); for a private authority, give --ca-file",
                    words);
    return FAIL(error, CMILL_ERROR_IO, "%s", words);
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
