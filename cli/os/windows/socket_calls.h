/* What socket.c needs from the system, on Windows. */
#ifndef CMILL_CLI_OS_WINDOWS_SOCKET_CALLS_H
#define CMILL_CLI_OS_WINDOWS_SOCKET_CALLS_H

#include "base/error.h"
#include "os/socket.h"
#include "os/windows/win32.h"

#include <winsock2.h>
#include <ws2tcpip.h>

#define NO_SOCKET INVALID_SOCKET
#define BOTH_DIRECTIONS SD_BOTH
#define describe_lookup_error(code) (cmill_message_of((DWORD)(code)).text)

/* This may be called any number of times. If it fails, so does the next call. */
static inline void start_sockets(void) {
    WSADATA unused;
    WSAStartup(MAKEWORD(2, 2), &unused);
}

/* Windows lets a server start again at once without any option. SO_REUSEADDR would let another
 * program take the port over, and SO_EXCLUSIVEADDRUSE would make a restart wait. */
static inline bool prepare_to_listen(socket_handle handle) {
    (void)handle;
    return true;
}

static inline cmill_status fail_to_listen(const char *address, cmill_error *error) {
    const DWORD code = (DWORD)WSAGetLastError();
    if (code == WSAEADDRINUSE)
        return FAIL(error, CMILL_ERROR_IO, "cannot listen on '%s': Address already in use",
                    address);
    return FAIL(error, CMILL_ERROR_IO, "cannot listen on '%s': %s", address,
                cmill_message_of(code).text);
}

static inline bool is_at_end(socket_handle handle) {
    WSAPOLLFD watch = {.fd = handle, .events = POLLRDNORM};
    if (WSAPoll(&watch, 1, 0) <= 0) return false;
    char byte;
    const int got = recv(handle, &byte, 1, MSG_PEEK);
    return got == 0 || (got < 0 && WSAGetLastError() != WSAEWOULDBLOCK);
}

#endif
