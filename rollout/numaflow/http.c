#include "rollout/numaflow/http.h"

enum {
    DEFAULT_HTTPS_PORT = 8443
};

bool http_is_source_of(const json_t *workload)
{
    return json_at(workload, "source", "http") != NULL;
}

bool http_has_service(const json_t *workload)
{
    return json_true_at(workload, "source", "http", "service");
}

static json_t *port_new(const char *name, json_int_t number)
{
    return json_pack("{s:s, s:I, s:I, s:s}", "name", name, "port", number, "targetPort", number,
                     "protocol", "TCP");
}

json_t *http_service_ports(const json_t *workload)
{
    const json_t *declared = json_at(workload, "source", "http", "ports");
    json_t *ports = json_array();
    if (json_at(declared, "http"))
        json_array_append_new(ports, port_new("http", json_int_at(declared, "http")));
    json_array_append_new(
        ports, port_new("https", json_int_or(json_at(declared, "https"), DEFAULT_HTTPS_PORT)));
    return ports;
}
