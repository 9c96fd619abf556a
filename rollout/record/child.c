#include "rollout/record/child.h"

#define RECORD struct drain_record
static const struct field drain_fields[] = {
    {FIELD(TEXT, "pause", pause)},
    {FIELD(NUMBER, "generation", generation)},
    {FIELD(FLAG, "seenUndrained", seen_undrained)},
    {FIELD(ANSWER, "proved", proved)},
    {FIELD(TIME, "provedAt", proved_at)},
    {FIELD(NUMBER, "left", left)},
    {0},
};
#undef RECORD

#define RECORD struct count_record
static const struct field count_fields[] = {
    {FIELD(TIME, "began", began)},
    {FIELD(TIME, "askedAt", asked_at)},
    {FIELD(TIME, "countedAt", counted_at)},
    {FIELD(JSON, "byVertex", by_vertex)},
    {FIELD(NUMBER, "total", total)},
    {FIELD(NUMBER, "left", left)},
    {FIELD(NUMBER, "peak", peak)},
    {FIELD(TIME, "peakAt", peak_at)},
    {FIELD(TIME, "fellAt", fell_at)},
    {FIELD(FLAG, "inHand", in_hand)},
    {FIELD(FLAG, "early", is_early)},
    {FIELD(FLAG, "final", is_final)},
    {FIELD(TEXT, "vertex", vertex)},
    {FIELD(TEXT, "trouble", trouble)},
    {FIELD(FLAG, "troubleLasts", trouble_lasts)},
    {0},
};
#undef RECORD

#define RECORD struct child_record
static const struct field child_fields[] = {
    {FIELD(TEXT, "name", name)},
    {FIELD(TEXT, "uid", uid)},
    {FIELD(TEXT, "isb", isb)},
    {FIELD(TEXT, "instance", instance)},
    {FIELD(TEXT, "origin", origin)},
    {FIELD(TEXT, "hash", hash)},
    {FIELD(TEXT, "contentHash", content_hash)},
    {FIELD(TEXT, "result", result)},
    {FIELD(NUMBER, "generation", generation)},
    {FIELD(NUMBER, "ready", ready)},
    {FIELD(NUMBER, "rolled", rolled)},
    {FIELD(TIME, "changedAt", changed_at)},
    {FIELD(TIME, "failedSince", failed_since)},
    {FIELD(FLAG, "deleted", deleted)},
    {FIELD(FLAG, "isbUnseen", isb_unseen)},
    {FIELD(FLAG, "overdue", overdue)},
    {FIELD(FLAG, "editDeployed", edit_deployed)},
    {FIELD(RECORD, "drain", drain), .fields = drain_fields},
    {FIELD(RECORD, "count", count), .fields = count_fields},
    {FIELD(TIME, "stoppingSince", stopping_since)},
    {FIELD(NUMBER, "emptied", emptied)},
    {FIELD(JSON, "budget", budget)},
    {0},
};
#undef RECORD

#define RECORD struct change_record
static const struct field change_fields[] = {
    {FIELD(CHOICE, "class", class), .names = change_class_names},
    {FIELD(JSON, "paths", paths)},
    {FIELD(TEXT, "summary", summary)},
    {FIELD(TEXT, "cause", cause)},
    {FIELD(TEXT, "manager", manager)},
    {FIELD(MESSAGE, "trialCause", trial_cause)},
    {FIELD(TEXT, "losesWindows", loses_windows)},
    {FIELD(FLAG, "restartsSource", restarts_source)},
    {FIELD(FLAG, "onlyForReduce", only_for_reduce)},
    {FIELD(JSON, "disturbs", disturbs)},
    {FIELD(JSON, "destroys", destroys)},
    {FIELD(TEXT, "fingerprint", fingerprint)},
    {FIELD(TEXT, "rules", rules)},
    {0},
};
#undef RECORD

#define RECORD struct baseline_record
static const struct field baseline_fields[] = {
    {FIELD(TEXT, "spec", of[PART_CONTENT])},
    {FIELD(TEXT, "settings", of[PART_SETTINGS])},
    {0},
};
#undef RECORD

#define RECORD struct child_status
const struct field child_status_fields[] = {
    {FIELD(RECORD, "child", record), .fields = child_fields},
    {FIELD(TEXT, "pendingChild", pending_name), INTENT},
    {FIELD(RECORD, "pendingChange", change), .fields = change_fields},
    {FIELD(RECORD, "baseline", baseline), .fields = baseline_fields},
    {FIELD(JSON, "riders", riders)},
    {0},
};
