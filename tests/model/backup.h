/* This file plays a backup tool. To Trimtab, the objects are gone and come back one by one. To the
 * simulator they stay, as if the volumes had been restored too, so that its ledger goes on. */
#pragma once

#include "tests/model/api.h"

#define BACKUP_TOOL "velero"

/* Hides rollouts and all that Trimtab has made. Rollouts get new UIDs and no status, and the rest
 * loses its owners, or else keeps references that no longer hold. Trimtab must not be running.
 * Returns a new array of [plural, name], kind by kind: ISBs first, and Pipelines last. */
json_t *backup_take_away(struct world *world, bool keeps_owners);

void backup_bring_back(struct world *world, const char *plural, const char *name);

void backup_lose_status(struct world *world, const struct k8s_resource *resource, const char *name);
