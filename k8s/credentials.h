/* This file finds the credential to present right now: a fixed one, one from files that may be
 * rotated, or an exec plugin's. Internal to k8s/. */
#pragma once

#include "k8s/config.h"

#include <curl/curl.h>
#include <uv.h>

struct credentials;

/* Told that the plugin has finished. `problem` is NULL if it gave a credential. */
typedef void credentials_fn(void *context, const char *problem);

/* Borrows `config`. Fails if a credential's file cannot be read, or its plugin cannot run. */
struct credentials *credentials_new(uv_loop_t *loop, const struct k8s_config *config,
                                    credentials_fn *refreshed, void *context, struct error *err);
void credentials_free(struct credentials *credentials);

/* Whether there is a credential to use. If not, `refreshed` will be called. */
bool credentials_ready(struct credentials *credentials);

/* Puts the credential on `easy` and into `*headers`. Returns its serial number. */
unsigned credentials_apply(const struct credentials *credentials, CURL *easy,
                           struct curl_slist **headers);

/* The server has refused the credential with this serial. Returns whether another may be had. */
bool credentials_refused(struct credentials *credentials, unsigned serial);
