/* An installation is a NumaflowController: the objects of its definition, and the health of its
 * Deployment, which counts as its child. It is the child of a NumaflowControllerRollout, and is
 * planned for like a rollout itself. */
#pragma once

#include "rollout/observe/child.h"

child_fn installation_keep, installation_remove;

/* These are stages of its rollout. The first makes that invalid if its version cannot be installed,
 * so that it never pauses a pipeline. The second passes the installation's failure on. */
child_fn installation_check, installation_report_failure;
