/* Numaflow's own types, as of v1.8.3. */
#include "core/alloc.h"
#include "rollout/numaflow/validate/schema.h"

static const struct object_type types[] = {
    {"AssumeRole",
     "roleArn sessionName externalID policy durationSeconds:int32 policyArns:[]string"},
    {"Backoff", "interval,cap:duration steps:uint32 factor,jitter:number"},
    {"Bypass", "sink,fallback,onSuccess:EdgeConditions"},
    {"Compression", "type:Codec"},
    {"ContainerTemplate",
     "imagePullPolicy:PullPolicy resources:Resources securityContext:SecurityContext "
     "env:[]EnvVar envFrom:[]EnvFrom readinessProbe,livenessProbe:ProbeTimes"},
    {"Cron", "timezone schedules:[]CronSchedule"},
    {"CronSchedule", "start end min,max:int32"},
    {"DaemonTemplate", "replicas:int32", "WorkloadTemplate"},
    {"Edge", "from to onFull:OnFull conditions:EdgeConditions"},
    {"EdgeConditions", "tags:Tags"},
    {"Empty", ""},
    {"FixedWindow", "length:duration streaming:bool"},
    {"GeneratorSource",
     "valueBlob rpu:int64 duration,jitter:duration msgSize,keyCount:int32 value:uint64"},
    {"GoBackN", "coolDownPeriod:duration rampDownPercentage,thresholdPercentage:uint32"},
    {"GroupBy", "window:Window keyed:bool allowedLateness:duration storage:ReduceStorage"},
    {"Gssapi",
     "serviceName realm authType:KerberosAuth usernameSecret,passwordSecret,keytabSecret:KeyRef "
     "kerberosConfigSecret:KeyRef"},
    {"HttpAuth", "token:KeyRef"},
    {"HttpPorts", "http,https:int32"},
    {"HttpSource", "auth:HttpAuth service:bool ports:HttpPorts"},
    {"IdleSource", "threshold,stepInterval,incrementBy,initSourceDelay:duration"},
    {"InterStepBuffer", "compression:Compression"},
    {"IsbSpec", "jetstream:JetStream"},
    {"JetStream",
     "version settings bufferConfig replicas:int32 startArgs:[]string encryption,tls:bool "
     "persistence:Persistence containerTemplate,reloaderContainerTemplate:ContainerTemplate "
     "metricsContainerTemplate:ContainerTemplate",
     "PodTemplate"},
    {"JetStreamSource",
     "url stream consumer deliver_policy filter_subjects:[]string tls:Tls auth:NatsAuth"},
    {"JobTemplate",
     "containerTemplate:ContainerTemplate ttlSecondsAfterFinished,backoffLimit:int32",
     "PodTemplate"},
    {"Kafka", "topic config brokers:[]string tls:Tls sasl:Sasl"},
    {"KafkaSink", "setKey:bool", "Kafka"},
    {"KafkaSource", "consumerGroup kafkaVersion", "Kafka"},
    {"Lifecycle", "desiredPhase:Phase pauseGracePeriodSeconds,deletionGracePeriodSeconds:int64 "
                  "deleteGracePeriodSeconds:int64"},
    {"Limits", "readBatchSize,bufferMaxLength,concurrency:uint64 bufferUsageLimit:uint32 "
               "readTimeout:duration rateLimit:RateLimit"},
    {"Login", "username,password:KeyRef"},
    {"Metadata", "labels,annotations:{}string"},
    {"MonoVertexLifecycle", "desiredPhase:Phase"},
    {"MonoVertexLimits",
     "readBatchSize,concurrency:uint64 readTimeout:duration rateLimit:RateLimit"},
    {"MonoVertexSpec",
     "replicas:int32 source:Source sink:Sink udf:Udf scale:Scale "
     "limits:MonoVertexLimits containerTemplate:ContainerTemplate volumes:[]Volume "
     "initContainers,sidecars:[]Container daemonTemplate:DaemonTemplate bypass:Bypass "
     "updateStrategy:UpdateStrategy lifecycle:MonoVertexLifecycle",
     "PodTemplate"},
    {"NatsAuth", "basic:NatsLogin token,nkey:KeyRef"},
    {"NatsLogin", "user,password:KeyRef"},
    {"NatsSource", "url subject queue tls:Tls auth:NatsAuth"},
    {"OnlyIfUsed", "thresholdPercentage:uint32"},
    {"Ordered", "enabled:bool"},
    {"Persistence", "storageClassName accessMode:AccessMode volumeSize:quantity"},
    {"PipelineLimits", "", "Limits"}, /* apart, as only these have defaults */
    {"PipelineSpec",
     "interStepBufferServiceName vertices:[]Vertex edges:[]Edge "
     "lifecycle:Lifecycle limits:PipelineLimits watermark:Watermark templates:Templates "
     "sideInputs:[]SideInput interStepBuffer:InterStepBuffer ordered:Ordered"},
    {"PodTemplate", "priorityClassName serviceAccountName runtimeClassName dnsPolicy:DnsPolicy "
                    "metadata:Metadata nodeSelector:{}string tolerations:[]Toleration "
                    "securityContext:PodSecurityContext imagePullSecrets:[]NameRef priority:int32 "
                    "affinity:Affinity automountServiceAccountToken:bool dnsConfig:DnsConfig "
                    "resourceClaims:[]PodResourceClaim"},
    {"Pulsar", "serverAddr topic auth:PulsarAuth"},
    {"PulsarAuth", "token:KeyRef basicAuth:Login"},
    {"PulsarDeadLetters", "topic maxRedelivery:uint32"},
    {"PulsarSink", "producerName", "Pulsar"},
    {"PulsarSource",
     "consumerName subscriptionName maxUnack:uint32 deadLetterPolicy:PulsarDeadLetters", "Pulsar"},
    {"RateLimit", "min,max:uint64 rampUpDuration,ttl:duration resumedRampUp:bool store:RateStore "
                  "modes:RateModes"},
    {"RateModes", "scheduled,relaxed:Empty onlyIfUsed:OnlyIfUsed goBackN:GoBackN"},
    {"RateStore", "redisStore:RedisStore inMemoryStore:Empty"},
    {"RedisSentinel",
     "masterName endpoints:[]string sentinelAuth,redisAuth:Login sentinelTLS,redisTLS:Tls"},
    {"RedisStore", "mode:RedisMode url sentinel:RedisSentinel db:int32"},
    {"ReduceStorage", "persistentVolumeClaim:Persistence emptyDir:EmptyDirVolume no_store:Empty"},
    {"RetryStrategy", "onFailure:OnFailure backoff:Backoff"},
    {"RollingUpdate", "maxUnavailable:intorstring"},
    {"Sasl",
     "mechanism:Mechanism gssapi:Gssapi plain,scramsha256,scramsha512:SaslPlain oauth:SaslOauth"},
    {"SaslOauth", "tokenEndpoint clientID,clientSecret:KeyRef"},
    {"SaslPlain", "userSecret,passwordSecret:KeyRef handshake:bool"},
    {"Scale", "disabled:bool min,max:int32 cron:Cron "
              "lookbackSeconds,zeroReplicaSleepSeconds:uint32 "
              "targetProcessingSeconds,targetBufferAvailability:uint32 "
              "scaleUpCooldownSeconds,scaleDownCooldownSeconds:uint32 "
              "replicasPerScale,replicasPerScaleUp,replicasPerScaleDown:uint32"},
    {"SideInput", "name container:UserContainer volumes:[]Volume trigger:Trigger"},
    {"Sink", "fallback,onSuccess:SinkTarget retryStrategy:RetryStrategy", "SinkTarget"},
    {"SinkTarget",
     "log,blackhole,serve:Empty kafka:KafkaSink udsink:UserCode sqs:Sqs pulsar:PulsarSink"},
    {"SlidingWindow", "slide:duration", "FixedWindow"},
    {"Source", "generator:GeneratorSource kafka:KafkaSource http:HttpSource nats:NatsSource "
               "transformer,udsource:UserCode jetstream:JetStreamSource serving:Empty "
               "pulsar:PulsarSource sqs:SqsSource"},
    {"Sqs", "awsRegion queueName queueOwnerAWSAccountID assumeRole:AssumeRole"},
    {"SqsSource",
     "endpointUrl visibilityTimeout,maxNumberOfMessages,waitTimeSeconds:int32 "
     "attributeNames,messageAttributeNames:[]string",
     "Sqs"},
    {"Tags", "operator:TagOperator values:[]string"},
    {"Templates",
     "daemon:DaemonTemplate job:JobTemplate sideInputsManager,vertex:WorkloadTemplate"},
    {"TimeoutWindow", "timeout:duration"},
    {"Tls", "insecureSkipVerify:bool caCertSecret,certSecret,keySecret:KeyRef"},
    {"Trigger", "schedule timezone"},
    {"Udf", "container:UserContainer groupBy:GroupBy"},
    {"UpdateStrategy", "type:UpdateType rollingUpdate:RollingUpdate"},
    {"UserCode", "container:UserContainer"},
    {"UserContainer",
     "image command,args:[]string volumeMounts:[]VolumeMount ports:[]ContainerPort",
     "ContainerTemplate"},
    {"Vertex",
     "name source:Source sink:Sink udf:Udf scale:Scale limits:Limits partitions:int32 "
     "volumes:[]Volume initContainers,sidecars:[]Container sideInputs:[]string "
     "sideInputsContainerTemplate:ContainerTemplate updateStrategy:UpdateStrategy "
     "ordered:Ordered",
     "WorkloadTemplate"},
    {"Watermark", "disabled:bool maxDelay:duration idleSource:IdleSource"},
    {"Window", "fixed:FixedWindow sliding:SlidingWindow session,accumulator:TimeoutWindow"},
    {"WorkloadTemplate", "containerTemplate,initContainerTemplate:ContainerTemplate",
     "PodTemplate"},
};

const struct schema numaflow_schema = {types, COUNT(types)};
