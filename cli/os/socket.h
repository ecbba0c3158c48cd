/* The sockets of a server: the one that it listens on, and those of its clients. */
#ifndef CMILL_CLI_OS_SOCKET_H
#define CMILL_CLI_OS_SOCKET_H

#include "checkmill/core.h"

#ifdef _WIN32
typedef uintptr_t socket_handle;
/* A thread that waits on a connection goes on waiting after it is cut, until the peer answers,
 * and a listener cannot be cut at all. */
#define CUTTING_WAKES_THREADS false
/* Given a size, libmicrohttpd would commit that much memory for each connection's stack. With 0,
 * it takes the program's default size, which is committed only as it is used. */
#define CONNECTION_STACK_SIZE 0
#else
typedef int socket_handle;
#define CUTTING_WAKES_THREADS true
#define CONNECTION_STACK_SIZE (4 << 20)
#endif

/* This is an IP address as text. */
typedef struct {
    char text[64];
} address_text;

typedef struct {
    socket_handle handle;
    address_text address;
    uint16_t port;
    bool is_loopback;
    char url[sizeof(address_text) + sizeof "http://[]:65535"];
} listening_socket;

/* Finds the address that `host` names, and says whether only this machine can reach it. */
cmill_status resolve_listening_host(const char *host, address_text *address, bool *is_loopback,
                                    cmill_error *error);

/* Listens on the address that `host` names. Port 0 takes a free one. */
cmill_status listen_on(listening_socket *listener, const char *host, uint16_t port,
                       cmill_error *error);

void close_socket(socket_handle handle);

/* Ends a connection that another thread may be waiting on, and leaves the closing to that thread.
 */
void cut_connection(socket_handle handle);

/* Returns whether the other end has closed a connection. It does not wait, and takes no data. */
bool has_hung_up(socket_handle handle);

/* Returns the address of the other end, or an empty text. */
address_text peer_address(socket_handle handle);

/* Returns whether `text` is an IPv4 or IPv6 address, and if so sets *is_loopback. */
bool is_ip_address(const char *text, bool *is_loopback);

#endif
