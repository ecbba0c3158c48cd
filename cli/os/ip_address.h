/* Network addresses, as the system's socket library reads them. libcurl opens the sockets
 * themselves. */
#ifndef CMILL_CLI_OS_IP_ADDRESS_H
#define CMILL_CLI_OS_IP_ADDRESS_H

#include <stdbool.h>

/* Returns whether `host` is a dotted IPv4 address in 127.0.0.0/8. */
bool is_loopback_ipv4(const char *host);

#endif
