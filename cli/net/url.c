/* Checks a URL's scheme against the kind of server, and has libcurl parse the rest. */
#include "net/url.h"

#include "base/ascii.h"
#include "net/curl.h"
#include "os/socket.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *given, *shown; /* as the user writes it, and as messages show it */
    bool is_secure;
    unsigned kinds; /* a bit for each url_kind that allows it */
} url_scheme;

static const url_scheme schemes[] = {
    {.given = "http://", .shown = "http://", .kinds = 1 << URL_WEB | 1 << URL_RPC},
    {.given = "https://",
     .shown = "https://",
     .is_secure = true,
     .kinds = 1 << URL_WEB | 1 << URL_RPC},
    {.given = "ws://", .shown = "http://", .kinds = 1 << URL_RPC},
    {.given = "wss://", .shown = "https://", .is_secure = true, .kinds = 1 << URL_RPC},
    {.given = "stratum+tcp://", .shown = "stratum+tcp://", .kinds = 1 << URL_STRATUM},
    {.given = "stratum+ssl://",
     .shown = "stratum+ssl://",
     .is_secure = true,
     .kinds = 1 << URL_STRATUM},
    {.given = "stratum+tls://",
     .shown = "stratum+ssl://",
     .is_secure = true,
     .kinds = 1 << URL_STRATUM},
    {.given = "ssl://", .shown = "stratum+ssl://", .is_secure = true, .kinds = 1 << URL_STRATUM},
    {.given = "tls://", .shown = "stratum+ssl://", .is_secure = true, .kinds = 1 << URL_STRATUM},
    {.given = "tcp://", .shown = "stratum+tcp://", .kinds = 1 << URL_STRATUM},
    {.given = "stratum://", .shown = "stratum+tcp://", .kinds = 1 << URL_STRATUM},
    {.given = "", .shown = "stratum+tcp://", .kinds = 1 << URL_STRATUM},
    {.given = "http://", .shown = "http://", .kinds = 1 << URL_PROXY},
    {.given = "https://", .shown = "https://", .is_secure = true, .kinds = 1 << URL_PROXY},
    {.given = "socks4://", .shown = "socks4://", .kinds = 1 << URL_PROXY},
    {.given = "socks4a://", .shown = "socks4a://", .kinds = 1 << URL_PROXY},
    {.given = "socks5://", .shown = "socks5://", .kinds = 1 << URL_PROXY},
    {.given = "socks5h://", .shown = "socks5h://", .kinds = 1 << URL_PROXY},
    {.given = "", .shown = "socks5h://", .kinds = 1 << URL_PROXY},
};

static const char *const forms[] = {
    [URL_WEB] = "https://HOST[:PORT][/PATH], or http://",
    [URL_RPC] = "https://HOST[:PORT][/PATH], or http://, wss:// or ws://",
    [URL_STRATUM] = "stratum+tcp://HOST:PORT, or stratum+ssl:// for TLS",
    [URL_PROXY] = "socks5h://HOST:PORT, or socks5://, socks4://, http:// or https://, or none",
};

typedef struct {
    char text[MAX_URL_LENGTH + 2];
} url_part;

static url_part part_of(CURLU *parsed, CURLUPart which) {
    url_part part = {""};
    char *text = NULL;
    if (libcurl.curl_url_get(parsed, which, &text, 0) == CURLUE_OK)
        snprintf(part.text, sizeof part.text, "%s", text);
    libcurl.curl_free(text);
    return part;
}

static void drop_last_slashes(char *text) {
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == '/') length--;
    text[length] = '\0';
}

static bool is_loopback(const char *host) {
    bool is_loopback_address;
    if (is_ip_address(host, &is_loopback_address)) return is_loopback_address;
    return strcmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

/* Fills in the rest of `url` from its address. Returns what is wrong with the address, or NULL. */
static const char *describe_url(server_url *url, CURLU *parsed, const url_scheme *scheme,
                                url_kind kind) {
    if (libcurl.curl_url_set(parsed, CURLUPART_URL, url->address, 0) != CURLUE_OK)
        return "has a bad host or port";
    url_part host = part_of(parsed, CURLUPART_HOST), port = part_of(parsed, CURLUPART_PORT),
             path = part_of(parsed, CURLUPART_PATH);
    for (char *at = host.text; *at; at++) *at = (char)tolower((unsigned char)*at);
    drop_last_slashes(path.text);
    if (kind != URL_RPC && strpbrk(url->address, "?#")) return "has a ? or # part";
    if ((kind == URL_STRATUM || kind == URL_PROXY) && !*port.text) return "has no port";
    if (kind == URL_STRATUM && (*path.text || strchr(url->address, '@')))
        return "has more than a host and port (the login goes in --user)";
    if ((kind == URL_WEB || kind == URL_RPC) &&
        strcmp(port.text, url->is_secure ? "443" : "80") == 0)
        *port.text = '\0';
    snprintf(url->name, sizeof url->name, "%.16s%.260s%s%.6s", scheme->shown, host.text,
             *port.text ? ":" : "", port.text);
    snprintf(url->identity, sizeof url->identity, "%s%s", url->name, path.text);
    snprintf(url->host, sizeof url->host, "%.260s", host.text);
    url->is_loopback = is_loopback(host.text);
    if (kind != URL_RPC) drop_last_slashes(url->address);
    return NULL;
}

shown_url url_without_path(const char *identity) {
    const char *scheme_end = strstr(identity, "://");
    const char *path = strchr(scheme_end ? scheme_end + strlen("://") : identity, '/');
    shown_url shown;
    if (path)
        snprintf(shown.text, sizeof shown.text, "%.*s/...", (int)(path - identity), identity);
    else
        snprintf(shown.text, sizeof shown.text, "%s", identity);
    return shown;
}

static bool is_plain_ascii(const char *text) {
    while (*text > ' ' && *text < 0x7f) text++;
    return !*text;
}

/* Returns the scheme that `text` starts with, or NULL if it has none that this kind allows. */
static const url_scheme *find_scheme(const char *text, url_kind kind) {
    for (const url_scheme *each = schemes; each < schemes + COUNT_OF(schemes); each++)
        if (each->kinds >> kind & 1 &&
            (*each->given ? ascii_starts_with_ignoring_case(text, each->given)
                          : !strstr(text, "://")))
            return each;
    return NULL;
}

static cmill_status fail_url(const char *option, const char *fault, url_kind kind,
                             cmill_error *error) {
    return FAIL_INPUT(error, "%s %s; give %s", option, fault, forms[kind]);
}

cmill_status parse_url(server_url *url, const char *option, const char *text, url_kind kind,
                       cmill_error *error) {
    TRY(load_curl(error));
    const url_scheme *scheme = find_scheme(text, kind);
    if (!scheme) return fail_url(option, "does not start as it should", kind, error);
    if (strlen(text) > MAX_URL_LENGTH)
        return fail_url(option, "is longer than 2000 characters", kind, error);
    if (!is_plain_ascii(text))
        return fail_url(option, "has a space, or a character outside ASCII", kind, error);

    url->is_secure = scheme->is_secure;
    snprintf(url->address, sizeof url->address, "%s://%s", url->is_secure ? "https" : "http",
             text + strlen(scheme->given));
    CURLU *parsed = libcurl.curl_url();
    if (!parsed) return FAIL_MEMORY(error, "a URL");
    const char *fault = describe_url(url, parsed, scheme, kind);
    libcurl.curl_url_cleanup(parsed);
    if (fault) return fail_url(option, fault, kind, error);
    if (kind == URL_PROXY)
        snprintf(url->address, sizeof url->address, "%s%s", scheme->shown,
                 text + strlen(scheme->given));
    return CMILL_OK;
}
