# The chart has no objects of its own. It reads those of the kustomize install through the links in
# base/, and lays the values over them. `helm package` and `make install` turn the links into files.
apiVersion: v2
name: trimtab
description: A Kubernetes operator that rolls out Numaflow pipelines
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
annotations:
  licenses: Apache-2.0
