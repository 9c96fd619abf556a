#include "tests/sim/status.h"

void sim_status_restore(struct sim_pass *pass)
{
    const json_t *stored = json_at(pass->object, "status");
    JSON_EACH (condition, json_at(stored, "conditions"))
        json_remove_at(condition, "lastTransitionTime");
    json_decref(pass->status);
    pass->status = json_is_object(stored) ? json_deep_copy(stored) : json_object();
}

void sim_status_begin(struct sim_pass *pass, const char *const *types)
{
    json_t *conditions = json_array();
    for (; *types; types++)
        json_array_append_new(conditions,
                              json_pack("{s:s, s:s, s:s, s:s}", "type", *types, "status", "Unknown",
                                        "reason", "Unknown", "message", ""));
    json_put_at(pass->status, conditions, "conditions");
    json_put_at(pass->status, json_integer(k8s_generation(pass->object)), "observedGeneration");
}

const char *sim_phase(const struct sim_pass *pass)
{
    return json_str_at(pass->status, "phase");
}

void sim_set_phase(struct sim_pass *pass, const char *phase, json_t *message)
{
    json_put_at(pass->status, json_string(phase), "phase");
    json_put_at(pass->status, message, "message");
}

void sim_set_condition(struct sim_pass *pass, const char *type, bool status, const char *reason,
                       json_t *message)
{
    json_t *condition = json_find(json_at(pass->status, "conditions"), "type", type);
    json_put_at(condition, json_string(status ? "True" : "False"), "status");
    json_put_at(condition, json_string(reason), "reason");
    json_put_at(condition, message ? message : json_string(reason), "message");
}

static void write_failed(struct sim_pass *pass, const char *type, const char *reason,
                         json_t *message)
{
    sim_set_condition(pass, type, false, reason, json_incref(message));
    sim_set_phase(pass, "Failed", message);
    sim_write_status(pass);
}

bool sim_configure(struct sim_pass *pass, json_t *problem)
{
    if (problem) {
        /* Numaflow retries this too, but only a new generation can change the outcome. */
        write_failed(pass, "Configured", "InvalidSpec", problem);
        return false;
    }
    sim_set_condition(pass, "Configured", true, "Successful", NULL);
    pass->undeployed_status = json_deep_copy(pass->status);
    return true;
}

void sim_write_undeployed(struct sim_pass *pass, const char *reason, json_t *message)
{
    json_decref(pass->status);
    pass->status = TAKE(pass->undeployed_status);
    pass->failed = true;
    write_failed(pass, "Deployed", reason, message);
}

/* Like Numaflow's, the write has no precondition and renews the time of every condition. */
void sim_write_status(struct sim_pass *pass)
{
    const json_t *stored = json_at(pass->object, "status");
    if (json_equal(stored, pass->status))
        return;
    json_t *patch = json_deep_copy(pass->status);
    JSON_EACH (condition, json_at(patch, "conditions"))
        json_put_at(condition, json_string(timestamp_format(pass->now).text), "lastTransitionTime");
    JSON_EACH_MEMBER (key, value, stored)
        if (!json_object_get(patch, key))
            json_put_at(patch, json_null(), key);
    sim_write(pass, K8S_PATCH_STATUS, pass->kind, pass->object,
              json_pack("{s:o}", "status", patch));
}
