/* Reads network addresses, on POSIX systems. */
#include "os/ip_address.h"

#include <arpa/inet.h>

bool is_loopback_ipv4(const char *host) {
    struct in_addr address;
    return inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == 127;
}
