/* The Kubernetes types that Numaflow embeds, as of the 1.32 API that v1.8.3 is built with. */
#include "core/alloc.h"
#include "rollout/numaflow/validate/schema.h"

static const struct object_type types[] = {
    {"Affinity", "nodeAffinity:NodeAffinity podAffinity,podAntiAffinity:PodAffinity"},
    {"AwsVolume", "volumeID partition:int32", "Disk"},
    {"AzureDiskVolume", "diskName diskURI cachingMode kind", "Disk"},
    {"AzureFileVolume", "secretName shareName readOnly:bool"},
    {"Capabilities", "add,drop:[]string"},
    {"CephVolume", "path user secretFile monitors:[]string secretRef:NameRef readOnly:bool"},
    {"CinderVolume", "volumeID", "SecretDisk"},
    {"ClaimSpec", "volumeName storageClassName volumeMode volumeAttributesClassName "
                  "accessModes:[]string selector:LabelSelector resources:Quantities "
                  "dataSource:TypedRef dataSourceRef:NamespacedRef"},
    {"ClaimTemplate", "metadata:ObjectMeta spec:ClaimSpec"},
    {"ClaimVolume", "claimName readOnly:bool"},
    {"ConfigMapVolume", "defaultMode:int32", "KeyProjection"},
    {"Container",
     "name workingDir restartPolicy terminationMessagePath terminationMessagePolicy "
     "image imagePullPolicy:PullPolicy command,args:[]string ports:[]ContainerPort env:[]EnvVar "
     "envFrom:[]EnvFrom resources:Resources resizePolicy:[]ResizePolicy "
     "volumeMounts:[]VolumeMount volumeDevices:[]VolumeDevice "
     "livenessProbe,readinessProbe,startupProbe:Probe lifecycle:Hooks "
     "securityContext:SecurityContext stdin,stdinOnce,tty:bool"},
    {"ContainerPort", "name protocol:Protocol hostIP hostPort,containerPort:int32"},
    {"CsiVolume", "driver volumeAttributes:{}string nodePublishSecretRef:NameRef", "Disk"},
    {"Disk", "fsType readOnly:bool"},
    {"DnsConfig", "nameservers,searches:[]string options:[]NameValue"},
    {"DownwardFile", "path fieldRef:FieldRef resourceFieldRef:ResourceFieldRef mode:int32"},
    {"DownwardProjection", "items:[]DownwardFile"},
    {"DownwardVolume", "defaultMode:int32", "DownwardProjection"},
    {"EmptyDirVolume", "medium sizeLimit:quantity"},
    {"EnvFrom", "prefix configMapRef,secretRef:OptionalRef"},
    {"EnvSource",
     "fieldRef:FieldRef resourceFieldRef:ResourceFieldRef configMapKeyRef,secretKeyRef:KeyRef"},
    {"EnvVar", "name value valueFrom:EnvSource"},
    {"EphemeralVolume", "volumeClaimTemplate:ClaimTemplate"},
    {"ExecAction", "command:[]string"},
    {"FcVolume", "targetWWNs,wwids:[]string lun:int32", "Disk"},
    {"FieldRef", "apiVersion fieldPath"},
    {"FlexVolume", "driver options:{}string", "SecretDisk"},
    {"FlockerVolume", "datasetName datasetUUID"},
    {"GceVolume", "pdName partition:int32", "Disk"},
    {"GitVolume", "repository revision directory"},
    {"GlusterVolume", "endpoints path readOnly:bool"},
    {"GrpcAction", "service port:int32"},
    {"Hook", "exec:ExecAction httpGet:HttpAction tcpSocket:TcpAction sleep:SleepAction"},
    {"Hooks", "postStart,preStop:Hook"},
    {"HostPathVolume", "path type"},
    {"HttpAction", "path scheme httpHeaders:[]NameValue", "TcpAction"},
    {"ImageVolume", "reference pullPolicy"},
    {"IscsiVolume",
     "targetPortal iqn iscsiInterface initiatorName lun:int32 portals:[]string "
     "chapAuthDiscovery,chapAuthSession:bool",
     "SecretDisk"},
    {"KeyProjection", "items:[]KeyToPath", "OptionalRef"},
    {"KeyRef", "key", "OptionalRef"},
    {"KeyToPath", "key path mode:int32"},
    {"LabelSelector", "matchLabels:{}string matchExpressions:[]Requirement"},
    {"ManagedFields", "manager operation apiVersion fieldsType subresource time:time fieldsV1:any"},
    {"NameRef", "name"},
    {"NameValue", "name value"},
    {"NamespacedRef", "namespace", "TypedRef"},
    {"NfsVolume", "server path readOnly:bool"},
    {"NodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution:NodeSelector "
                     "preferredDuringSchedulingIgnoredDuringExecution:[]WeightedNodeTerm"},
    {"NodeSelector", "nodeSelectorTerms:[]NodeTerm"},
    {"NodeTerm", "matchExpressions,matchFields:[]Requirement"},
    {"ObjectMeta", "name generateName namespace selfLink uid resourceVersion "
                   "generation,deletionGracePeriodSeconds:int64 "
                   "creationTimestamp,deletionTimestamp:time ownerReferences:[]OwnerRef "
                   "finalizers:[]string managedFields:[]ManagedFields labels,annotations:{}string"},
    {"OptionalRef", "name optional:bool"},
    {"OwnerRef", "apiVersion kind name uid controller,blockOwnerDeletion:bool"},
    {"PhotonVolume", "pdID fsType"},
    {"PodAffinity", "requiredDuringSchedulingIgnoredDuringExecution:[]PodTerm "
                    "preferredDuringSchedulingIgnoredDuringExecution:[]WeightedPodTerm"},
    {"PodResourceClaim", "name resourceClaimName resourceClaimTemplateName"},
    {"PodSecurityContext",
     "supplementalGroupsPolicy fsGroupChangePolicy seLinuxChangePolicy fsGroup:int64 "
     "supplementalGroups:[]int64 sysctls:[]NameValue",
     "RunAs"},
    {"PodTerm", "topologyKey labelSelector,namespaceSelector:LabelSelector "
                "namespaces,matchLabelKeys,mismatchLabelKeys:[]string"},
    {"PortworxVolume", "volumeID", "Disk"},
    {"Probe",
     "exec:ExecAction httpGet:HttpAction tcpSocket:TcpAction grpc:GrpcAction "
     "terminationGracePeriodSeconds:int64",
     "ProbeTimes"},
    {"ProbeTimes", "initialDelaySeconds,timeoutSeconds,periodSeconds:int32 "
                   "successThreshold,failureThreshold:int32"},
    {"Profile", "type localhostProfile"},
    {"ProjectedVolume", "sources:[]Projection defaultMode:int32"},
    {"Projection", "secret,configMap:KeyProjection downwardAPI:DownwardProjection "
                   "serviceAccountToken:TokenProjection clusterTrustBundle:TrustProjection"},
    {"Quantities", "limits,requests:{}quantity"},
    {"QuobyteVolume", "registry volume user group tenant readOnly:bool"},
    {"RbdVolume", "image pool user keyring monitors:[]string", "SecretDisk"},
    {"Requirement", "key operator values:[]string"},
    {"ResizePolicy", "resourceName restartPolicy"},
    {"ResourceClaim", "name request"},
    {"ResourceFieldRef", "containerName resource divisor:quantity"},
    {"Resources", "claims:[]ResourceClaim", "Quantities"},
    {"RunAs", "runAsUser,runAsGroup:int64 runAsNonRoot:bool seLinuxOptions:SeLinux "
              "windowsOptions:WindowsOptions seccompProfile,appArmorProfile:Profile"},
    {"ScaleIoVolume",
     "gateway system protectionDomain storagePool storageMode volumeName sslEnabled:bool",
     "SecretDisk"},
    {"SeLinux", "user role type level"},
    {"SecretDisk", "secretRef:NameRef", "Disk"},
    {"SecretVolume", "secretName items:[]KeyToPath defaultMode:int32 optional:bool"},
    {"SecurityContext",
     "procMount capabilities:Capabilities privileged,readOnlyRootFilesystem:bool "
     "allowPrivilegeEscalation:bool",
     "RunAs"},
    {"SleepAction", "seconds:int64"},
    {"StorageOsVolume", "volumeName volumeNamespace", "SecretDisk"},
    {"TcpAction", "host port:intorstring"},
    {"TokenProjection", "audience path expirationSeconds:int64"},
    {"Toleration", "key operator value effect:TaintEffect tolerationSeconds:int64"},
    {"TrustProjection", "name signerName path labelSelector:LabelSelector optional:bool"},
    {"TypedRef", "apiGroup kind name"},
    {"Volume", "name configMap:ConfigMapVolume secret:SecretVolume emptyDir:EmptyDirVolume "
               "persistentVolumeClaim:ClaimVolume projected:ProjectedVolume "
               "downwardAPI:DownwardVolume hostPath:HostPathVolume csi:CsiVolume "
               "ephemeral:EphemeralVolume image:ImageVolume nfs:NfsVolume "
               "awsElasticBlockStore:AwsVolume azureDisk:AzureDiskVolume "
               "azureFile:AzureFileVolume cephfs:CephVolume cinder:CinderVolume fc:FcVolume "
               "flexVolume:FlexVolume flocker:FlockerVolume gcePersistentDisk:GceVolume "
               "gitRepo:GitVolume glusterfs:GlusterVolume iscsi:IscsiVolume "
               "photonPersistentDisk:PhotonVolume portworxVolume:PortworxVolume "
               "quobyte:QuobyteVolume rbd:RbdVolume scaleIO:ScaleIoVolume "
               "storageos:StorageOsVolume vsphereVolume:VsphereVolume"},
    {"VolumeDevice", "name devicePath"},
    {"VolumeMount",
     "name mountPath subPath subPathExpr mountPropagation recursiveReadOnly readOnly:bool"},
    {"VsphereVolume", "volumePath fsType storagePolicyName storagePolicyID"},
    {"WeightedNodeTerm", "weight:int32 preference:NodeTerm"},
    {"WeightedPodTerm", "weight:int32 podAffinityTerm:PodTerm"},
    {"WindowsOptions", "gmsaCredentialSpecName gmsaCredentialSpec runAsUserName hostProcess:bool"},
};

const struct schema kubernetes_schema = {types, COUNT(types)};
