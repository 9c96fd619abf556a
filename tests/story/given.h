/* This header has the openings and the fields that stories of several concerns share. */
#pragma once

#include "tests/story/story.h"

#define CONTROLLER "numaflow-controller"

/* Fields of a pipeline. */
#define IMAGE(image) "vertices[cat].udf.container.image=" image
#define PAUSED "lifecycle.desiredPhase=Paused"
#define RUNNING "lifecycle.desiredPhase=Running"
#define GRACE(seconds) "lifecycle.pauseGracePeriodSeconds=" #seconds
#define BATCH(size) "limits.readBatchSize=" #size
#define SCALE(vertex, min, max) "vertices[" #vertex "].scale={min: " #min ", max: " #max "}"
#define ORDERED "ordered.enabled=true"
#define JETSTREAM "vertices[in].source={jetstream: {url: nats, stream: orders}}"
#define KAFKA "vertices[in].source={kafka: {brokers: [kafka], topic: orders, consumerGroup: g}}"
#define HTTP "vertices[in].source={http: {service: true}}"
#define REDUCE(storage)                                                                            \
    "vertices[cat].udf.groupBy={window: {fixed: {length: 1m}}, keyed: true, storage: {" #storage   \
    ": {}}}"

/* A change of each class, for the pipeline of GIVEN_A_PIPELINE. */
#define DIRECT BATCH(7)
#define RISKY IMAGE("cat:v2")
#define DOG_CHANGES "vertices[dog].udf.container.image=dog:v2" /* where there is such a vertex */
#define DESTRUCTIVE "in > out"
#define REPLACING REDUCE(persistentVolumeClaim)

/* Of a MonoVertex, and of an ISB. */
#define SINK(image) "sink.udsink.container.image=" image
#define ISB_VERSION(version) "jetstream.version='" version "'"
#define PERSISTENT "jetstream.persistence.volumeSize=1Gi"
#define ISB_REPLICAS(count) "jetstream.replicas=" #count

/* Of any rollout. */
#define STRATEGY(name) ".spec.strategy.upgradeStrategy=" name
#define ON_UNDRAINED(policy) ".spec.strategy.ppnd.onUndrained=" policy
#define DRAIN_LIMIT(seconds) ".spec.strategy.ppnd.maxDrainSeconds=" #seconds
#define ROLLS_BACK ".spec.strategy.onFailure=Rollback"
#define APPROVE_FROM(class) ".spec.strategy.approveFrom=" class
#define PROGRESSIVE STRATEGY("progressive")
#define SCHEDULE(text) ".spec.strategy.progressive.assessmentSchedule=" text
#define MESSAGE_HAS(text) ".status.message~" text
#define TRIAL_REPORT(kind, field) ".status.progressiveStatus.upgrading" #kind "Status." field
#define LABELLED(key, value) ".metadata.labels[\"numaplane.numaproj.io/" key "\"]=" value
#define ANNOTATED(key, value) ".metadata.annotations[\"numaplane.numaproj.io/" key "\"]=" value
#define CONDITION(type, field) ".status.conditions[" type "]." field

#define CONSENT(name) ANNOTATE(name, "allow-data-loss", "true")
#define SUSPEND(name) ANNOTATE(name, "suspend", "true")
#define UNSUSPEND(name) ANNOTATE(name, "suspend", NULL)

/* Each of these creates a rollout, with further fields if any are given, and lets it settle. */

/* The ISBServiceRollout "isb", at version 1.0. */
#define GIVEN_AN_ISB(...) given_an_isb(HERE, FIELDS(__VA_ARGS__))

/* The PipelineRollout "p": "in > cat > out" on "isb", which is created if need be. Another is "q".
 */
#define GIVEN_A_PIPELINE(...) given_a_pipeline(HERE, "p", FIELDS(__VA_ARGS__))
#define GIVEN_ANOTHER_PIPELINE(...) given_a_pipeline(HERE, "q", FIELDS(__VA_ARGS__))

/* The PipelineRollouts that a string of letters names, one for each; and a commit to them. */
#define GIVEN_PIPELINES(letters, ...) given_pipelines(HERE, letters, FIELDS(__VA_ARGS__))
#define APPLY_TO_EACH(letters, ...) apply_to_each(HERE, letters, LIST(__VA_ARGS__))

/* The MonoVertexRollout "mv", whose sink has the image "sink:v1". */
#define GIVEN_A_MONO_VERTEX(...) given_a_mono_vertex(HERE, FIELDS(__VA_ARGS__))

/* The rollout CONTROLLER, at version 2.1. tests/model/platform.c defines the versions. */
#define GIVEN_A_CONTROLLER(...) given_a_controller(HERE, FIELDS(__VA_ARGS__))

/* The rollout "p", whose Pipeline p-0 has a backlog that it cannot drain. */
#define GIVEN_A_STALLED_PIPELINE(...) given_a_stalled_pipeline(HERE, FIELDS(__VA_ARGS__))

/* Unlike LIST, it may be empty. It takes up to six. */
#define FIELDS(...) (&(const char *const[8]){NULL, __VA_ARGS__}[1])

void given_an_isb(struct place at, const char *const *fields);
void given_a_pipeline(struct place at, const char *name, const char *const *fields);
void given_a_stalled_pipeline(struct place at, const char *const *fields);
void given_a_mono_vertex(struct place at, const char *const *fields);
void given_a_controller(struct place at, const char *const *fields);
void given_pipelines(struct place at, const char *letters, const char *const *fields);
void apply_to_each(struct place at, const char *letters, const char *const *fields);

/* For JUST_AFTER. */
void freeze_trimtab(void);
void suspend_the_pipeline(void);
