/* Deployers, such as ArgoCD, Flux, Helm and kubectl, read and write labels and annotations on the
 * objects that they apply. This file knows what those keys are for. */
#pragma once

#include "core/json.h"

enum deployer_key {
    DEPLOYER_NONE,     /* the key is no deployer's */
    DEPLOYER_GUARD,    /* its author tells the deployer how, when or whether to apply and prune */
    DEPLOYER_TRACKING, /* the deployer marks the object as its own, to prune when it leaves Git */
};

enum deployer_key deployer_key_of(const char *key);

/* "ArgoCD" or "Flux" if the object is marked as theirs, and so is kept as Git has it; or NULL. */
const char *deployer_that_syncs(const json_t *object);
