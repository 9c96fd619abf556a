/* This file runs a command on each of the rollouts that its operands or -l select. */
#pragma once

#include "rollout/cli/command.h"
#include "rollout/cli/subject.h"

/* Runs `act` once on each, in order. A failure is reported, the others go on, and the result is
 * EXIT_TROUBLE. Unless a kind is named, -l leaves out those that `command` does not take. */
int batch_run(const struct command *command, const struct string_list *operands, subject_fn *act,
              struct error *err);

/* What such commands share. */
/* clang-format off */
#define FLAGS_OF_BATCH                                                                             \
    FLAG_OF_SELECTOR, FLAG_OF_NAMESPACE,                                                           \
    FLAG_OF_OUTPUT("For programs.", "json", "yaml", "name"), FLAGS_OF_CLUSTER
#define SEVERAL_ROLLOUTS                                                                           \
    .usage = "([KIND/]NAME... | [KIND] -l LABELS) [FLAGS]", .most_operands = SIZE_MAX
/* clang-format on */
