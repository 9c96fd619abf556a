# A pipeline that logs five generated messages a second. Its first Pipeline is called hello-0.
apiVersion: numaplane.numaproj.io/v1alpha1
kind: PipelineRollout
metadata:
  name: hello
spec:
  pipeline:
    spec:
      lifecycle:
        deletionGracePeriodSeconds: 30 # how long a deleted Pipeline gets to drain
      vertices:
      - name: in
        source:
          generator: {rpu: 5, duration: 1s}
      - name: cat
        udf:
          container:
            image: quay.io/numaio/numaflow-go/map-cat:stable
      - name: out
        sink:
          log: {}
      edges:
      - {from: in, to: cat}
      - {from: cat, to: out}
