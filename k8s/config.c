#include "k8s/config.h"

void k8s_config_free(struct k8s_config *config)
{
    char *strings[] = {config->server,    config->namespace, config->tls_server_name,
                       config->proxy_url, config->ca_file,   config->ca_pem,
                       config->cert_file, config->cert_pem,  config->key_file,
                       config->key_pem,   config->token,     config->token_file,
                       config->username,  config->password};
    for (size_t i = 0; i < COUNT(strings); i++)
        free(strings[i]);
    json_decref(config->impersonation);
    json_decref(config->exec);
    json_decref(config->exec_cluster);
    *config = (struct k8s_config){0};
}
