/* This file reads what a workload says of its HTTP source. Each function accepts any JSON. */
#pragma once

#include "core/json.h"

bool http_is_source_of(const json_t *workload);

/* Whether it asks Numaflow for a Service. */
bool http_has_service(const json_t *workload);

/* A new array of the ports of that Service, as the API server stores them. */
json_t *http_service_ports(const json_t *workload);
