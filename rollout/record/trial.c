#include "rollout/record/trial.h"

static const char *const salvage_names[] = {"",          "Due",  "Draining", "Stuck",
                                            "Restoring", "Over", NULL};
static const char *const result_names[] = {"", "Unknown", "Success", "Failure", NULL};

#define RECORD struct held_record
static const struct field held_fields[] = {
    {FIELD(TEXT, "hash", hash)},
    {FIELD(JSON, "spec", spec)},
    {0},
};
#undef RECORD

#define RECORD struct salvage_record
static const struct field salvage_fields[] = {
    {FIELD(CHOICE, "step", step), .names = salvage_names},
    {FIELD(JSON, "tried", tried)},
    {FIELD(MESSAGE, "cause", cause)},
    {FIELD(FLAG, "drained", drained)},
    {0},
};
#undef RECORD

#define RECORD struct trial_record
const struct field trial_fields[] = {
    {FIELD(TEXT, "name", name)},
    {FIELD(TEXT, "hash", hash)},
    {FIELD(TEXT, "codeHash", code_hash)},
    {FIELD(CHOICE, "class", class), .names = change_class_names},
    {FIELD(TEXT, "cause", cause)},
    {FIELD(TEXT, "paths", paths)},
    {FIELD(MESSAGE, "failure", failure)},
    {FIELD(TIME, "since", since)},
    {FIELD(FLAG, "heals", heals)},
    {FIELD(FLAG, "neverRan", never_ran)},
    {FIELD(FLAG, "stopped", stopped)},
    {FIELD(FLAG, "retry", retry)},
    {FIELD(FLAG, "holdsEdit", holds_edit)},
    {FIELD(JSON, "pods", pods)},
    {FIELD(JSON, "autoscalers", autoscalers), INTENT},
    {FIELD(JSON, "heldRiders", held_riders)},
    {FIELD(JSON, "triedRiders", tried_riders)},
    {FIELD(RECORD, "held", held), .fields = held_fields},
    {FIELD(RECORD, "salvage", salvage), INTENT, salvage_fields},
    {FIELD(INLINE, NULL, child), .fields = child_status_fields},
    {0},
};
#undef RECORD

#define RECORD struct analysis_record
static const struct field analysis_fields[] = {
    {FIELD(TEXT, "analysisRunName", run)},
    {FIELD(MESSAGE, "phase", phase)},
    {FIELD(TIME, "startTime", start)},
    {FIELD(TIME, "endTime", end)},
    {0},
};
#undef RECORD

#define RECORD struct trial_report
const struct field trial_report_fields[] = {
    {FIELD(TEXT, "name", name)},
    {FIELD(TEXT, "interStepBufferServiceName", isb)},
    {FIELD(CHOICE, "assessmentResult", result), .names = result_names},
    {FIELD(FLAG, "initializationComplete", initialized)},
    {FIELD(FLAG, "discontinued", discontinued)},
    {FIELD(FLAG, "forcedSuccess", forced)},
    {FIELD(TEXT, "forcedSuccessReason", forced_reason)},
    {FIELD(TIME, "basicAssessmentStartTime", assessment.start)},
    {FIELD(TIME, "basicAssessmentEndTime", assessment.end)},
    {FIELD(TIME, "trialWindowStartTime", assessment.healthy_since)},
    {FIELD(CHOICE, "basicAssessmentResult", assessment.result), .names = result_names},
    {FIELD(JSON, "failureReasons", assessment.faults)},
    {FIELD(JSON, "childStatus", assessment.child_status)},
    {FIELD(RECORD, "analysis", assessment.analysis), .fields = analysis_fields},
    {FIELD(JSON, "riders", riders)},
    {FIELD(JSON, "originalScaleMinMax", bounds)},
    {FIELD(JSON, "originalScaleDefinition", scale)},
    {FIELD(JSON, "originalScaleDefinitions", scales)},
    {0},
};
#undef RECORD

#define RECORD struct promoted_report
const struct field promoted_report_fields[] = {
    {FIELD(TEXT, "name", name)},
    {FIELD(JSON, "scaleValues", shares)},
    {FIELD(FLAG, "scaleValuesRestoredToOriginal", restored)},
    {0},
};
#undef RECORD

#define RECORD struct share
static const struct field share_fields[] = {
    {FIELD(COUNT, "initial", initial)},
    {FIELD(COUNT, "scaleTo", kept)},
    {FIELD(FLAG, "untouched", is_untouched)},
    {FIELD(TEXT, "originalScaleMinMax", bounds)},
    {FIELD(JSON, "originalHPADefinition", autoscaler)},
    {0},
};

struct share share_read(const json_t *object)
{
    struct share share = {0};
    record_read(object, share_fields, &share);
    return share;
}

json_t *share_write(const struct share *share)
{
    return record_write(share, share_fields);
}
