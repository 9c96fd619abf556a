/* This file records Kubernetes Events, in the background and on a best-effort basis.
 *
 * For each object and reason: a repeated message raises the count of its Event; from the tenth
 * different message within ten minutes they share one Event; and after a burst of 25, one is sent
 * every five minutes. At most 1,000 wait to be sent. */
#pragma once

#include "k8s/client.h"

struct k8s_recorder;

/* `component` names the source, and must outlive the recorder, as must `client`. */
struct k8s_recorder *k8s_recorder_new(struct k8s_client *client, const char *component);
void k8s_recorder_free(struct k8s_recorder *recorder);

/* `about` is an ObjectReference. Everything is copied. */
void k8s_record(struct k8s_recorder *recorder, const json_t *about, bool warning,
                const char *reason, const char *message);

/* While it is held, Events are queued and none is sent. */
void k8s_recorder_hold(struct k8s_recorder *recorder, bool held);

/* Whether nothing is left to send. */
bool k8s_recorder_is_idle(const struct k8s_recorder *recorder);
