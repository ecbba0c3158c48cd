/* What socket.c needs from the system, on POSIX systems. */
#ifndef CMILL_CLI_OS_POSIX_SOCKET_CALLS_H
#define CMILL_CLI_OS_POSIX_SOCKET_CALLS_H

#include "os/socket.h"
#include "os/system_error.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#define NO_SOCKET (-1)
#define BOTH_DIRECTIONS SHUT_RDWR
#define closesocket close
#define describe_lookup_error gai_strerror

static inline void start_sockets(void) {}

/* Without SO_REUSEADDR, a server could not start again for a minute after it had stopped. */
static inline bool prepare_to_listen(socket_handle handle) {
    return fcntl(handle, F_SETFD, FD_CLOEXEC) == 0 &&
           setsockopt(handle, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0;
}

static inline cmill_status fail_to_listen(const char *address, cmill_error *error) {
    return cmill_fail_errno(error, errno, "listen on", address);
}

static inline bool is_at_end(socket_handle handle) {
    char byte;
    const ssize_t got = recv(handle, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    return got == 0 || (got < 0 && errno == ECONNRESET);
}

#endif
