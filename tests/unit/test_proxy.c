/* k8s/proxy, and how k8s/endpoint applies it. Nothing here connects to anything. */
#include "k8s/endpoint.h"
#include "k8s/proxy.h"
#include "tests/unit/support.h"

TEST(no_proxy_is_read_as_go_reads_it)
{
    static const struct {
        const char *no_proxy, *host;
        bool direct;
    } rows[] = {
        {"", "api.test", false},
        {"", "localhost", true},
        {"", "127.1.2.3", true},
        {"", "[::1]", true},
        {"", "127.test", false},
        {"a, *", "api.test", true},
        {"API.test", "api.test", true},
        {"test", "api.test", true},
        {"pi.test", "api.test", false},
        {".test", "api.test", true},
        {"*.test", "api.test", true},
        {".api.test", "api.test", false},
        {"api.test:443", "api.test", true},
        {"api.test:80,:443,:", "api.test", false},
        {"192.0.2.1", "192.0.2.1", true},
        {"2.1", "192.0.2.1", false},
        {"192.0.2.0/25", "192.0.2.127", true},
        {"192.0.2.0/25", "192.0.2.128", false},
        {"192.0.2.1/33,192.0.2.1/,::/0", "192.0.2.1", false},
        {"2001:db8::/33", "[2001:db8:7fff::1]", true},
        {"2001:db8::/33", "[2001:db8:8000::1]", false},
        {"2001:db8::1", "[2001:db8::1]", true},
        {"[2001:db8::1]:443", "[2001:db8::1]", true},
    };
    setenv("HTTPS_PROXY", "proxy.test", true);
    EACH_ROW (row, rows) {
        setenv("NO_PROXY", row->no_proxy, true);
        unsetenv("no_proxy");
        bool direct = !proxy_from_environment(true, row->host, "443");
        expect(direct == row->direct, "%s under NO_PROXY=%s", row->host, row->no_proxy);
    }
}

static void expect_proxy(struct k8s_config config, const char *proxy)
{
    struct endpoint endpoint;
    struct error err;
    assert_int_equal(endpoint_init(&endpoint, &config, &err), 0);
    assert_string_equal(endpoint.proxy, proxy);
    endpoint_free(&endpoint);
}

TEST(the_proxy_is_chosen_by_the_scheme_and_the_host_that_is_dialled)
{
    clearenv();
    setenv("ALL_PROXY", "all", true);
    expect_proxy((struct k8s_config){"https://api.test"}, "");

    setenv("https_proxy", "lower", true);
    setenv("HTTP_PROXY", "socks5://plain", true);
    expect_proxy((struct k8s_config){"https://api.test"}, "lower");
    expect_proxy((struct k8s_config){"http://api.test"}, "socks5h://plain");

    setenv("HTTPS_PROXY", "upper", true);
    setenv("no_proxy", "api.test:443", true);
    expect_proxy((struct k8s_config){"https://api.test", .tls_server_name = "other.test"}, "");
    expect_proxy((struct k8s_config){"https://other.test", .tls_server_name = "api.test"}, "upper");
    expect_proxy((struct k8s_config){"https://api.test", .proxy_url = "http://own"}, "http://own");
}

RUN_TESTS(cmocka_unit_test(no_proxy_is_read_as_go_reads_it),
          cmocka_unit_test(the_proxy_is_chosen_by_the_scheme_and_the_host_that_is_dialled))
