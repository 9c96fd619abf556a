# The buffer service. Pipelines that name none use the one called "default".
apiVersion: numaplane.numaproj.io/v1alpha1
kind: ISBServiceRollout
metadata:
  name: default
spec:
  interStepBufferService:
    spec:
      jetstream:
        version: 2.10.3
        persistence:
          volumeSize: 1Gi
