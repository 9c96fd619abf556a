/* A `struct k8s_config` says where the API server is and how to log in. */
#pragma once

#include "core/json.h"

/* Owns all its members. Any but `server` may be NULL. */
struct k8s_config {
    char *server; /* a URL with no slash at the end */
    char *namespace;
    char *tls_server_name;
    char *proxy_url;
    bool insecure;
    bool in_cluster; /* it is that of the pod that this runs in */
    char *ca_file, *ca_pem;
    char *cert_file, *cert_pem;
    char *key_file, *key_pem;
    char *token, *token_file;
    char *username, *password;
    json_t *impersonation; /* header lines */
    json_t *exec;          /* the user's `exec` entry, with its command resolved */
    json_t *exec_cluster;  /* what the plugin is told about the cluster, if it asks */
    /* False as loaded. A command sets it if a person is there to log in: the plugin then has no
     * time limit, and gets standard input if that is a terminal and its interactiveMode allows. */
    bool attended;
};

void k8s_config_free(struct k8s_config *config);
