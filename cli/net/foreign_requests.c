/* Compares a request's Host and Origin with the server's own names. */
#include "net/foreign_requests.h"

#include "base/ascii.h"
#include "os/socket.h"

#include <stdio.h>
#include <string.h>

static bool equal_in_any_case(const char *text, size_t size, const char *other) {
    if (strlen(other) != size) return false;
    for (size_t i = 0; i < size; i++)
        if (ascii_lower_case(text[i]) != ascii_lower_case(other[i])) return false;
    return true;
}

static bool is_listed(const char *names, const char *name) {
    for (size_t size; names && *names; names += size + (names[size] == ',')) {
        size = strcspn(names, ",");
        if (equal_in_any_case(names, size, name)) return true;
    }
    return false;
}

static bool is_own_host(const own_names *own, const char *host) {
    /* An IPv6 address is in brackets, and either kind of host may be followed by a port. */
    const bool has_brackets = host[0] == '[';
    const size_t size = strcspn(host + has_brackets, has_brackets ? "]" : ":");
    const char *rest = host + has_brackets + size;
    if (has_brackets && *rest++ != ']') return false;
    if (*rest && (*rest != ':' || rest[1 + strspn(rest + 1, "0123456789")])) return false;
    char name[256];
    if (size >= sizeof name) return false;
    snprintf(name, sizeof name, "%.*s", (int)size, host + has_brackets);
    bool is_loopback;
    if (is_ip_address(name, &is_loopback) && (is_loopback || !own->is_loopback)) return true;
    return is_listed("localhost", name) || is_listed(own->host, name) ||
           is_listed(own->names, name);
}

bool is_foreign_request(const own_names *own, const char *host, const char *origin) {
    if (host && !is_own_host(own, host)) return true;
    if (!origin) return false;
    const char *scheme_end = strstr(origin, "://");
    return !host || !scheme_end ||
           !equal_in_any_case(host, strlen(host), scheme_end + strlen("://"));
}
