/* This file reads and writes what every Kubernetes object has: metadata, owners, finalizers and
 * conditions.
 *
 * Readers accept NULL, and what they return is borrowed from the object. */
#pragma once

#include "core/json.h"
#include "core/units.h"
#include "k8s/resource.h"

const char *k8s_name(const json_t *object);
const char *k8s_namespace(const json_t *object);
const char *k8s_uid(const json_t *object);
const char *k8s_version(const json_t *object);
const char *k8s_label(const json_t *object, const char *key);
const char *k8s_annotation(const json_t *object, const char *key);
int64_t k8s_generation(const json_t *object);
msec_t k8s_created_at(const json_t *object);

/* When deletion was asked for, or 0. */
msec_t k8s_deleted_at(const json_t *object);
bool k8s_has_finalizer(const json_t *object, const char *finalizer);

/* Whether `status.observedGeneration` has caught up with the object. */
bool k8s_is_observed(const json_t *object);

const json_t *k8s_owners(const json_t *object);

/* The ownerReference marked as controller. */
const json_t *k8s_controller(const json_t *object);
bool k8s_is_controlled_by(const json_t *object, const json_t *owner);

/* A NULL value removes the key. */
void k8s_set_label(json_t *object, const char *key, const char *value);
void k8s_set_annotation(json_t *object, const char *key, const char *value);

/* Adds a reference to `owner`, which is of the kind `resource`, in place of any to an earlier
 * object of its name. */
void k8s_set_owner(json_t *object, const struct k8s_resource *resource, const json_t *owner,
                   bool controls);
void k8s_set_controller(json_t *object, const struct k8s_resource *resource, const json_t *owner);

/* The caller owns the results of these five. */
json_t *k8s_object_new(const struct k8s_resource *resource, const char *namespace,
                       const char *name);

/* An ObjectReference, as an Event has one. */
json_t *k8s_reference(const struct k8s_resource *resource, const json_t *object);

/* The merge patch `changes`, which it takes over, for this very version of the object. */
json_t *k8s_patch_for(const json_t *object, json_t *changes);

/* A merge patch that adds or removes a finalizer, unless the object has changed meanwhile. */
json_t *k8s_finalizer_patch(const json_t *object, const char *finalizer, bool present);

/* DeleteOptions that remove this very version of the object, and its dependants after it. */
json_t *k8s_delete_options(const json_t *object);

/* An entry of `status.conditions`, and its status: "True", "False", "Unknown" or NULL. */
const json_t *k8s_condition(const json_t *object, const char *type);
const char *k8s_condition_status(const json_t *object, const char *type);
bool k8s_condition_is_true(const json_t *object, const char *type);

/* The name rules of the API server. NULL is no valid name. */
bool k8s_is_dns_label(const char *name); /* RFC 1035: starts with a letter, at most 63 bytes */
bool k8s_is_dns_name(const char *name);  /* RFC 1123 subdomain: most objects' names */
bool k8s_is_label_key(const char *key);  /* also the rule for annotation keys */
bool k8s_is_label_value(const char *value);
