/* Listens on, examines and ends connections. */
#include "os/socket.h"

#include "base/error.h"

#ifdef _WIN32
#include "os/windows/socket_calls.h"
#else
#include "os/posix/socket_calls.h"
#endif

#include <stdio.h>
#include <string.h>

static address_text text_of(const struct sockaddr *address, socklen_t size) {
    address_text name = {""};
    if (getnameinfo(address, size, name.text, sizeof name.text, NULL, 0, NI_NUMERICHOST) != 0)
        name.text[0] = '\0';
    return name;
}

bool is_ip_address(const char *text, bool *is_loopback) {
    struct in_addr ipv4;
    struct in6_addr ipv6;
    if (inet_pton(AF_INET, text, &ipv4) == 1)
        *is_loopback = ntohl(ipv4.s_addr) >> 24 == 127;
    else if (inet_pton(AF_INET6, text, &ipv6) == 1)
        *is_loopback = IN6_IS_ADDR_LOOPBACK(&ipv6);
    else
        return false;
    return true;
}

cmill_status resolve_listening_host(const char *host, address_text *address, bool *is_loopback,
                                    cmill_error *error) {
    start_sockets();
    struct addrinfo *found;
    const int code =
        getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code != 0)
        return FAIL_INPUT(error, "cannot listen on " QUOTED_FORMAT ": %s", host,
                          describe_lookup_error(code));
    /* A name such as localhost has both kinds of address, and every client can reach IPv4. */
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *each = found->ai_next; each; each = each->ai_next)
        if (each->ai_family == AF_INET && chosen->ai_family != AF_INET) chosen = each;
    *address = text_of(chosen->ai_addr, (socklen_t)chosen->ai_addrlen);
    freeaddrinfo(found);
    *is_loopback = false;
    is_ip_address(address->text, is_loopback);
    return CMILL_OK;
}

static bool bind_and_listen(listening_socket *listener, const struct addrinfo *address) {
    const socket_handle handle = listener->handle;
    struct sockaddr_storage bound = {0};
    if (handle == NO_SOCKET || !prepare_to_listen(handle) ||
        bind(handle, address->ai_addr, (socklen_t)address->ai_addrlen) != 0 ||
        listen(handle, SOMAXCONN) != 0 ||
        getsockname(handle, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) != 0)
        return false;
    listener->port = ntohs(bound.ss_family == AF_INET ? ((struct sockaddr_in *)&bound)->sin_port
                                                      : ((struct sockaddr_in6 *)&bound)->sin6_port);
    const char *host = listener->address.text;
    snprintf(listener->url, sizeof listener->url,
             strchr(host, ':') ? "http://[%s]:%u" : "http://%s:%u", host, listener->port);
    return true;
}

cmill_status listen_on(listening_socket *listener, const char *host, uint16_t port,
                       cmill_error *error) {
    TRY(resolve_listening_host(host, &listener->address, &listener->is_loopback, error));
    char service[8], shown[sizeof listener->address + sizeof service + sizeof " port "];
    snprintf(service, sizeof service, "%u", port);
    snprintf(shown, sizeof shown, "%s port %s", listener->address.text, service);
    struct addrinfo *found;
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    const int code = getaddrinfo(listener->address.text, service, &hints, &found);
    if (code != 0)
        return FAIL_INPUT(error, "cannot listen on %s: %s", shown, describe_lookup_error(code));
    listener->handle = socket(found->ai_family, SOCK_STREAM, 0);
    const cmill_status status =
        bind_and_listen(listener, found) ? CMILL_OK : fail_to_listen(shown, error);
    freeaddrinfo(found);
    if (status != CMILL_OK && listener->handle != NO_SOCKET) closesocket(listener->handle);
    return status;
}

void close_socket(socket_handle handle) {
    closesocket(handle);
}

void cut_connection(socket_handle handle) {
    shutdown(handle, BOTH_DIRECTIONS);
}

bool has_hung_up(socket_handle handle) {
    return is_at_end(handle);
}

address_text peer_address(socket_handle handle) {
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    if (getpeername(handle, (struct sockaddr *)&address, &size) != 0) return (address_text){""};
    return text_of((struct sockaddr *)&address, size);
}
