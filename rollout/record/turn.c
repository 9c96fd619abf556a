#include "rollout/record/turn.h"

static const char *const state_names[] = {"",         "Waiting", "Aside",  "Changing", "Failed",
                                          "Unproven", "Done",    "Mended", "Unsteady", NULL};

#define RECORD struct turn_record
const struct field turn_fields[] = {
    {FIELD(CHOICE, "state", state), INTENT, .names = state_names},
    {FIELD(TIME, "since", since)},
    {FIELD(TIME, "arrived", arrived)},
    {FIELD(TEXT, "hash", hash)},
    {FIELD(TEXT, "change", change)},
    {FIELD(TEXT, "ticket", ticket)},
    {FIELD(TEXT, "policy", policy)},
    {FIELD(NUMBER, "stoppedVertices", stopped)},
    {FIELD(FLAG, "ailing", is_ailing)},
    {FIELD(FLAG, "onProbation", on_probation)},
    {0},
};
