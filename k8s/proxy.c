#include "k8s/proxy.h"

#include "core/alloc.h"
#include "core/text.h"

#include <arpa/inet.h>
#include <string.h>

struct address {
    int64_t bits; /* 32, 128, or 0 for what is no IP address */
    unsigned char bytes[16];
};

static struct address parse_address(const char *text, size_t length)
{
    bool bracketed = length >= 2 && text[0] == '[' && text[length - 1] == ']';
    AUTO_FREE char *bare = bracketed ? xstrndup(text + 1, length - 2) : xstrndup(text, length);
    struct address address = {0};
    if (inet_pton(AF_INET, bare, address.bytes) == 1)
        address.bits = 32;
    else if (inet_pton(AF_INET6, bare, address.bytes) == 1)
        address.bits = 128;
    return address;
}

/* `network` is an address, with or without "/bits". */
static bool is_in_network(struct address address, const char *network)
{
    const char *slash = strchrnul(network, '/');
    struct address base = parse_address(network, (size_t)(slash - network));
    int64_t bits = base.bits;
    if (base.bits != address.bits || (*slash && !str_to_natural(slash + 1, &bits)) ||
        bits > base.bits)
        return false;
    for (int64_t bit = 0; bit < bits; bit++)
        if ((address.bytes[bit / 8] ^ base.bytes[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}

/* "a.b" covers itself and the names below it; ".a.b" and "*.a.b" cover only those below. */
static bool is_in_domain(const char *host, const char *domain)
{
    domain += str_starts(domain, "*.");
    if (!*domain || strlen(host) < strlen(domain))
        return false;
    const char *tail = host + strlen(host) - strlen(domain);
    return strcasecmp(tail, domain) == 0 && (*domain == '.' || tail == host || tail[-1] == '.');
}

/* Cuts ":port" off `rule` and returns the port, or NULL. A bare IPv6 address has none. */
static const char *take_port(char *rule)
{
    char *colon = strrchr(rule, ':');
    if (!colon || (colon != strchr(rule, ':') && colon[-1] != ']'))
        return NULL;
    *colon = '\0';
    return colon + 1;
}

static bool is_exempt(const char *host, const char *port, const char *no_proxy)
{
    struct address address = parse_address(host, strlen(host));
    AUTO_FREE char *rules = xasprintf("127.0.0.0/8,::1,%s", str_or(no_proxy, ""));
    for (char *rest = rules, *rule; (rule = strsep(&rest, ", "));) {
        if (streq(rule, "*"))
            return true;
        if (streq(str_or(take_port(rule), port), port) &&
            (address.bits ? is_in_network(address, rule) : is_in_domain(host, rule)))
            return true;
    }
    return streq(host, "localhost");
}

static const char *either_variable(const char *upper, const char *lower)
{
    return str_or(getenv(upper), str_or(getenv(lower), NULL));
}

const char *proxy_from_environment(bool uses_tls, const char *host, const char *port)
{
    if (is_exempt(host, port, either_variable("NO_PROXY", "no_proxy")))
        return NULL;
    return uses_tls ? either_variable("HTTPS_PROXY", "https_proxy")
                    : either_variable("HTTP_PROXY", "http_proxy");
}
