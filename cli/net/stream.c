/* Sends and receives bytes on a connection that libcurl has opened in its "connect only" mode. */
#include "net/stream.h"

#include "net/json_reader.h"
#include "os/clock.h"

enum { WAIT_MILLISECONDS = 100 };

cmill_status stream_connect(channel *self, cmill_error *error) {
    TRY(channel_prepare(self, "", self->timeout, error));
    SET_OPTION(self, CURLOPT_CONNECT_ONLY, 1L);
    SET_OPTION(self, CURLOPT_HTTPPROXYTUNNEL, 1L);
    SET_OPTION(self, CURLOPT_SSL_ENABLE_ALPN, 0L); /* What follows is not HTTP. */
    return channel_perform(self, 0, error);
}

static void await_socket(channel *self, short events) {
    curl_socket_t socket = CURL_SOCKET_BAD;
    libcurl.curl_easy_getinfo(self->easy, CURLINFO_ACTIVESOCKET, &socket);
    struct curl_waitfd wanted = {socket, events, 0};
    libcurl.curl_multi_poll(self->multi, &wanted, socket != CURL_SOCKET_BAD, WAIT_MILLISECONDS,
                            NULL);
}

static cmill_status fail_broken(CURLcode code, cmill_error *error) {
    if (code == CURLE_OUT_OF_MEMORY) return FAIL_MEMORY(error, "a connection");
    return FAIL_SERVER(error, "the connection broke (%s)", libcurl.curl_easy_strerror(code));
}

cmill_status stream_send(channel *self, const char *bytes, size_t size, cmill_error *error) {
    const double deadline = monotonic_seconds() + self->timeout;
    CURLcode code = CURLE_OK;
    channel_unlock_owner(self);
    while (size > 0) {
        size_t sent = 0;
        code = libcurl.curl_easy_send(self->easy, bytes, size, &sent);
        if (code == CURLE_OK) {
            bytes += sent;
            size -= sent;
        } else if (code == CURLE_AGAIN && monotonic_seconds() < deadline &&
                   !*self->owner.is_stopping) {
            await_socket(self, CURL_WAIT_POLLOUT);
        } else {
            break;
        }
    }
    channel_lock_owner(self);
    if (code == CURLE_AGAIN) return FAIL_SERVER(error, "it has stopped reading");
    return code == CURLE_OK ? CMILL_OK : fail_broken(code, error);
}

cmill_status stream_receive(channel *self, char *bytes, size_t capacity, size_t *size,
                            cmill_error *error) {
    channel_unlock_owner(self);
    /* Try first without waiting, since TLS may hold bytes that the socket no longer shows. */
    CURLcode code = libcurl.curl_easy_recv(self->easy, bytes, capacity, size);
    if (code == CURLE_AGAIN) {
        await_socket(self, CURL_WAIT_POLLIN);
        code = libcurl.curl_easy_recv(self->easy, bytes, capacity, size);
    }
    channel_lock_owner(self);
    if (code == CURLE_OK) return *size > 0 ? CMILL_OK : FAIL_SERVER(error, "it hung up");
    *size = 0;
    return code == CURLE_AGAIN ? CMILL_OK : fail_broken(code, error);
}

void stream_wake(channel *self) {
    libcurl.curl_multi_wakeup(self->multi);
}
