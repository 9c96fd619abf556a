# An ISBServiceRollout has no images: Numaflow picks them by its version.
images:
- group: numaplane.numaproj.io
  kind: PipelineRollout
  path: spec/pipeline/spec/vertices/source/udsource/container/image
- group: numaplane.numaproj.io
  kind: PipelineRollout
  path: spec/pipeline/spec/vertices/source/transformer/container/image
- group: numaplane.numaproj.io
  kind: PipelineRollout
  path: spec/pipeline/spec/vertices/udf/container/image
- group: numaplane.numaproj.io
  kind: PipelineRollout
  path: spec/pipeline/spec/vertices/sink/udsink/container/image
- group: numaplane.numaproj.io
  kind: PipelineRollout
  path: spec/pipeline/spec/vertices/sink/fallback/udsink/container/image
- group: numaplane.numaproj.io
  kind: PipelineRollout
  path: spec/pipeline/spec/vertices/sink/onSuccess/udsink/container/image
- group: numaplane.numaproj.io
  kind: PipelineRollout
  path: spec/pipeline/spec/vertices/initContainers/image
- group: numaplane.numaproj.io
  kind: PipelineRollout
  path: spec/pipeline/spec/vertices/sidecars/image
- group: numaplane.numaproj.io
  kind: PipelineRollout
  path: spec/pipeline/spec/sideInputs/container/image
- group: numaplane.numaproj.io
  kind: MonoVertexRollout
  path: spec/monoVertex/spec/source/udsource/container/image
- group: numaplane.numaproj.io
  kind: MonoVertexRollout
  path: spec/monoVertex/spec/source/transformer/container/image
- group: numaplane.numaproj.io
  kind: MonoVertexRollout
  path: spec/monoVertex/spec/udf/container/image
- group: numaplane.numaproj.io
  kind: MonoVertexRollout
  path: spec/monoVertex/spec/sink/udsink/container/image
- group: numaplane.numaproj.io
  kind: MonoVertexRollout
  path: spec/monoVertex/spec/sink/fallback/udsink/container/image
- group: numaplane.numaproj.io
  kind: MonoVertexRollout
  path: spec/monoVertex/spec/sink/onSuccess/udsink/container/image
- group: numaplane.numaproj.io
  kind: MonoVertexRollout
  path: spec/monoVertex/spec/initContainers/image
- group: numaplane.numaproj.io
  kind: MonoVertexRollout
  path: spec/monoVertex/spec/sidecars/image
