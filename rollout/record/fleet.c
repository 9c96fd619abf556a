#include "rollout/record/fleet.h"

static const char *const phase_names[] = {"",        "Idle",    "Progressing", "Paused",
                                          "Stopped", "Invalid", NULL};

#define RECORD struct fleet_record
const struct field fleet_fields[] = {
    {FIELD(CHOICE, "phase", phase), .names = phase_names},
    {FIELD(MESSAGE, "message", message)},
    {FIELD(NUMBER, "observedGeneration", observed_generation)},
    {FIELD(COUNT, "selected", selected)},
    {FIELD(COUNT, "waiting", waiting)},
    {FIELD(COUNT, "changing", changing)},
    {FIELD(COUNT, "done", done)},
    {FIELD(COUNT, "failed", failed)},
    {FIELD(NUMBER, "wave", wave)},
    {FIELD(JSON, "failures", failures)},
    {FIELD(JSON, "waves", waves)},
    {FIELD(JSON, "conditions", conditions)},
    {FIELD(TIME, "began", began)},
    {FIELD(TIME, "countedAt", counted_at)},
    {FIELD(JSON, "grants", grants)},
    {0},
};

struct fleet_record fleet_record_read(const json_t *policy)
{
    struct fleet_record record = {0};
    record_read(json_at(policy, "status"), fleet_fields, &record);
    return record;
}

const char *fleet_phase_name(enum fleet_phase phase)
{
    return phase_names[phase];
}
