#include "rollout/cli/plan/rehearsal.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/cli/plan/secrets.h"
#include "rollout/cli/terminal.h"

#include <string.h>

/* Admission webhooks answer 403 too, but only the authorizer names the user. */
static bool is_unauthorized(int status, const char *problem)
{
    return status == HTTP_FORBIDDEN && strstr(problem, " is forbidden: User \"");
}

/* Returns whether the plan can do without the answer to a request that the user may not make. */
static bool excuse(struct forecaster *forecaster, const struct k8s_request *request,
                   const char *problem)
{
    if (request->dry_run && !forecaster->lacks_dry_runs)
        complain("planning without dry runs, so the server's defaults may show as changes and "
                 "its refusals are not foreseen: %s",
                 problem);
    bool reads_rider =
        !request->dry_run && !cluster_cache_of(forecaster->cluster, request->resource);
    if (reads_rider && !forecaster->lacks_riders)
        complain("assuming that the riders which cannot be read are as last declared: %s", problem);
    forecaster->lacks_dry_runs |= request->dry_run;
    forecaster->lacks_riders |= reads_rider;
    return request->dry_run || reads_rider;
}

static bool has_secrets(const struct forecaster *forecaster, const struct proposal *proposal)
{
    return !forecaster->show_env &&
           (secrets_within(proposal->stored) || secrets_within(proposal->applied));
}

/* A refusal can quote a spec in any spelling, so its words cannot be masked, only withheld. */
static void answer(struct forecaster *forecaster, const struct proposal *proposal,
                   struct pass *pass, const struct k8s_request *request)
{
    AUTO_BUF struct buf body = {0};
    struct error err = {0};
    int status = forecaster->source->send(forecaster->source->context, request, &body, &err);
    bool is_optional = request->verb == K8S_CALL; /* few users may reach a daemon */
    if (!is_optional && is_unauthorized(status, err.message) &&
        excuse(forecaster, request, err.message)) {
        assume_answer(proposal, pass, request);
        return;
    }
    bool refused = status != HTTP_NO_REPLY && !http_succeeded(status);
    if (refused && request->dry_run && has_secrets(forecaster, proposal))
        error_set(&err, "status %d; its words may quote env values, so they need --show-env",
                  status);
    pass_reply(pass, status, span_of_buf(&body), http_succeeded(status) ? NULL : err.message);
}

static void assume_missing_config(struct forecaster *forecaster, const struct proposal *proposal)
{
    struct config *config = &forecaster->cluster->config;
    if (!forecaster->has_global_config && (!forecaster->source || forecaster->lacks_config))
        assume_riders_are_permitted(proposal, config);
    if (!forecaster->source || forecaster->lacks_config)
        assume_version_is_defined(proposal, config);
}

json_t *rehearse(struct forecaster *forecaster, const struct proposal *proposal, struct error *err)
{
    const struct rollout_kind *kind = proposal->kind;
    const json_t *rollout = proposal->applied;
    assume_missing_config(forecaster, proposal);
    forecaster_place(forecaster, store_of_rollouts(kind), rollout);
    AUTO_FREE char *key = rollout_key_format(kind, k8s_namespace(rollout), k8s_name(rollout));
    struct pass *pass = pass_new_preview(forecaster->cluster, key);
    for (const struct k8s_request *request; (request = pass_next(pass, forecaster->now));) {
        if (forecaster->source)
            answer(forecaster, proposal, pass, request);
        else
            assume_answer(proposal, pass, request);
    }

    struct pass_result result = pass_result(pass);
    const char *failure = json_str_at(result.preview, "failure");
    json_t *found = result.preview && !failure ? json_incref((json_t *)result.preview) : NULL;
    if (!found)
        error_set(err, "%s %s/%s: %s", kind->resource.kind, k8s_namespace(rollout),
                  k8s_name(rollout), str_or(failure, str_or(result.problem, "it is gone")));
    pass_free(pass);
    return found;
}
