#include "rollout/api/deployers.h"

#include "core/alloc.h"
#include "core/text.h"
#include "k8s/object.h"

/* The first match counts. One that ends in a slash stands for every key under it. */
static const struct {
    const char *key;
    enum deployer_key meaning;
} keys[] = {
    {"kubectl.kubernetes.io/last-applied-configuration", DEPLOYER_TRACKING},
    {"applyset.kubernetes.io/", DEPLOYER_TRACKING},

    {"app.kubernetes.io/instance", DEPLOYER_TRACKING}, /* ArgoCD's default before version 3 */
    {"argocd.argoproj.io/instance", DEPLOYER_TRACKING},
    {"argocd.argoproj.io/tracking-id", DEPLOYER_TRACKING},
    {"argocd.argoproj.io/installation-id", DEPLOYER_TRACKING},
    {"argocd.argoproj.io/", DEPLOYER_GUARD},
    {"link.argocd.argoproj.io/", DEPLOYER_GUARD},

    {"app.kubernetes.io/managed-by", DEPLOYER_TRACKING},
    {"meta.helm.sh/", DEPLOYER_TRACKING},
    {"helm.sh/chart", DEPLOYER_TRACKING},
    {"helm.sh/", DEPLOYER_GUARD},

    {"kustomize.toolkit.fluxcd.io/name", DEPLOYER_TRACKING},
    {"kustomize.toolkit.fluxcd.io/namespace", DEPLOYER_TRACKING},
    {"kustomize.toolkit.fluxcd.io/", DEPLOYER_GUARD},
    {"helm.toolkit.fluxcd.io/name", DEPLOYER_TRACKING},
    {"helm.toolkit.fluxcd.io/namespace", DEPLOYER_TRACKING},
    {"helm.toolkit.fluxcd.io/", DEPLOYER_GUARD},

    {"kapp.k14s.io/app", DEPLOYER_TRACKING},
    {"kapp.k14s.io/association", DEPLOYER_TRACKING},
    {"kapp.k14s.io/identity", DEPLOYER_TRACKING},
    {"kapp.k14s.io/original", DEPLOYER_TRACKING},
    {"kapp.k14s.io/original-diff-md5", DEPLOYER_TRACKING},
    {"kapp.k14s.io/", DEPLOYER_GUARD},

    /* kpt and Config Sync. */
    {"config.k8s.io/owning-inventory", DEPLOYER_TRACKING},
    {"configmanagement.gke.io/managed", DEPLOYER_TRACKING},
    {"configsync.gke.io/", DEPLOYER_TRACKING},
    {"config.kubernetes.io/depends-on", DEPLOYER_GUARD},
    {"cli-utils.sigs.k8s.io/on-remove", DEPLOYER_GUARD},
    {"client.lifecycle.config.k8s.io/", DEPLOYER_GUARD},
};

enum deployer_key deployer_key_of(const char *key)
{
    for (size_t i = 0; i < COUNT(keys); i++)
        if (str_ends(keys[i].key, "/") ? str_starts(key, keys[i].key) : streq(key, keys[i].key))
            return keys[i].meaning;
    return DEPLOYER_NONE;
}

const char *deployer_that_syncs(const json_t *object)
{
    if (k8s_label(object, "kustomize.toolkit.fluxcd.io/name") ||
        k8s_label(object, "helm.toolkit.fluxcd.io/name"))
        return "Flux";
    /* Helm's charts set the label that ArgoCD used before version 3, but only Helm itself the
     * other. */
    bool is_tracked = k8s_annotation(object, "argocd.argoproj.io/tracking-id") ||
                      k8s_label(object, "argocd.argoproj.io/instance") ||
                      (k8s_label(object, "app.kubernetes.io/instance") &&
                       !k8s_annotation(object, "meta.helm.sh/release-name"));
    return is_tracked ? "ArgoCD" : NULL;
}
