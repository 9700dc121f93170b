---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: glusterpools.drover.dev
spec:
  group: drover.dev
  names:
    categories:
    - drover
    kind: GlusterPool
    listKind: GlusterPoolList
    plural: glusterpools
    shortNames:
    - dgluster
    singular: glusterpool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - description: Members that are ready
      jsonPath: .status.readyMembers
      name: Members
      type: integer
    - jsonPath: .status.storageClass
      name: Class
      type: string
    - jsonPath: .status.claims
      name: Claims
      type: integer
    - jsonPath: .status.used
      name: Used
      type: string
    - jsonPath: .status.capacity
      name: Capacity
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.version
      name: Version
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: GlusterPool is a pool of GlusterFS servers that serves shared
          volumes.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is the pool that you want.
            properties:
              backup:
                description: Backup says where backups of the pool's claims go, when
                  they are made and how many are kept. New claims are restored from
                  there too.
                properties:
                  claimName:
                    description: ClaimName, in place of s3, is a ReadWriteMany claim.
                      Every pod mounts it, so a change restarts them.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  compression:
                    description: Compression packs each file as it is written. Files
                      are stored as they are when absent.
                    enum:
                    - zstd
                    type: string
                  continuous:
                    description: |-
                      Continuous streams the log of a Redis, RedisCluster or ZooKeeper to the store, so that any second can be restored.
                      Logs stay for keepFor, or 7 days.
                    type: boolean
                  keep:
                    description: |-
                      Keep is how many of this cluster's scheduled backups stay. Older ones go once a new one is whole, unless they are being restored.
                      Backups made by hand never go. All stay when this and keepFor are absent.
                    format: int32
                    minimum: 1
                    type: integer
                  keepFor:
                    description: KeepFor is how long a scheduled backup stays, such
                      as 720h. Beside keep, a backup stays while either holds it.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in h, m or s, such as 720h for 30
                        days
                      rule: self.matches('^([0-9]{1,6}[hms])+$') && duration(self)
                        >= duration('1s')
                  s3:
                    description: S3 is a bucket of an S3-compatible server, which
                      the cluster's pods must be able to reach.
                    properties:
                      addressing:
                        description: Addressing puts the bucket's name in the path
                          or in the host. When absent, it is in the host for Amazon,
                          Google and Alibaba.
                        enum:
                        - Path
                        - VirtualHost
                        type: string
                      bucket:
                        description: Bucket must exist.
                        pattern: ^[A-Za-z0-9][-._A-Za-z0-9]{1,61}[A-Za-z0-9]$
                        type: string
                      encryption:
                        description: Encryption asks the server to encrypt what is
                          written. The bucket's default holds when absent.
                        enum:
                        - AES256
                        - aws:kms
                        type: string
                      endpoint:
                        description: Endpoint is the server's URL with no path, such
                          as https://s3.example.com. Amazon's when absent.
                        maxLength: 512
                        type: string
                        x-kubernetes-validations:
                        - message: must be http:// or https:// and a host, with no
                            path and no password
                          rule: self.matches('^https?://[^/@?#\\s]+/?$')
                      keys:
                        description: Keys names other entries of that Secret.
                        properties:
                          accessKeyID:
                            description: AccessKeyID is "AWS_ACCESS_KEY_ID" when absent.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          secretAccessKey:
                            description: SecretAccessKey is "AWS_SECRET_ACCESS_KEY"
                              when absent.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                        type: object
                      kmsKeyID:
                        description: KMSKeyID is the key for aws:kms. The server chooses
                          one when absent.
                        maxLength: 2048
                        pattern: ^[-_:/.A-Za-z0-9]+$
                        type: string
                      prefix:
                        description: Prefix is the folder in the bucket. Clusters
                          that share one also share the names of backups.
                        maxLength: 256
                        type: string
                        x-kubernetes-validations:
                        - message: may hold letters, digits, -, _, = and dots, with
                            / between folders
                          rule: self.matches('^/?([-_=A-Za-z0-9][-._=A-Za-z0-9]*/?)*$')
                      region:
                        description: Region of the bucket. The server is asked for
                          it when absent.
                        maxLength: 64
                        pattern: ^[-_A-Za-z0-9]*$
                        type: string
                      secretName:
                        description: |-
                          SecretName is a Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
                          It may also have AWS_SESSION_TOKEN, and ca.crt for a server with a private authority.
                          When absent, members use the workload identity of their ServiceAccount.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - bucket
                    type: object
                    x-kubernetes-validations:
                    - message: 'kmsKeyID goes with encryption: aws:kms'
                      rule: '!has(self.kmsKeyID) || has(self.encryption) && self.encryption
                        == ''aws:kms'''
                    - message: keys goes with secretName
                      rule: '!has(self.keys) || has(self.secretName)'
                  schedule:
                    description: |-
                      Schedule is a cron line in UTC, such as "0 3 * * *". It may begin with CRON_TZ=Europe/Paris, or be "@every 6h".
                      When absent, only a DataBackup makes a backup.
                    maxLength: 128
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give one of s3 and claimName
                  rule: has(self.s3) != has(self.claimName)
              config:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: |-
                  Config holds engine settings: strings, numbers, booleans or lists of them.
                  Settings that Drover owns are refused by name.
                maxProperties: 256
                type: object
              deletionPolicy:
                default: Retain
                description: |-
                  DeletionPolicy says what happens to volumes and passwords when the cluster is deleted.
                  After Retain, applying the manifest again revives the cluster with its data.
                enum:
                - Retain
                - Delete
                type: string
              image:
                description: Image is a whole image reference, used in place of the
                  chart's repository and version.
                maxLength: 512
                pattern: ^\S*$
                type: string
              members:
                default: 3
                description: Members is the number of servers. Each three hold three
                  copies of their share of the files. It cannot shrink.
                format: int32
                maximum: 48
                minimum: 3
                multipleOf: 3
                type: integer
              paused:
                description: Paused makes Drover observe and report, but change nothing.
                type: boolean
              podTemplate:
                description: |-
                  PodTemplate is merged over Drover's own. The engine's container is named "engine".
                  Unknown fields, and changes to Drover's labels, command and mounts, are refused.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              resources:
                description: Resources of the engine's container. Memory settings
                  follow its memory limit. A cluster that names no memory gets the
                  engine's default.
                properties:
                  limits:
                    description: Limits are what the container may use at most.
                    maxProperties: 8
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  requests:
                    description: 'Requests are what the scheduler reserves, such as
                      {cpu: 0.5, memory: 1Gi}.'
                    maxProperties: 8
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              stopped:
                description: Stopped has the members save their data, and removes
                  all pods. Volumes, passwords and addresses stay.
                type: boolean
              storage:
                default: {}
                description: Storage describes each member's volume.
                properties:
                  autoGrow:
                    description: AutoGrow raises the size by half whenever a volume
                      is two thirds full.
                    properties:
                      limit:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Limit is the most that they grow to.
                        pattern: ^([0-9]{1,19}(\.[0-9]{0,9})?|\.[0-9]{1,9})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a positive quantity such as 100Gi
                          rule: 'type(self) == int ? self > 0 : isQuantity(self) &&
                            quantity(self).isGreaterThan(quantity(''0''))'
                    required:
                    - limit
                    type: object
                  className:
                    description: ClassName is the StorageClass; the default class
                      when absent. Volumes of another class are replaced one at a
                      time.
                    maxLength: 253
                    minLength: 1
                    type: string
                  ephemeral:
                    description: |-
                      Ephemeral keeps data only as long as the pod, and is standing consent to start empty
                      when no copy survives. It cannot change.
                    type: boolean
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 1Gi
                    description: Size of each volume. Volumes grow in place where
                      their class allows. Otherwise, and to shrink, they are replaced
                      one at a time.
                    pattern: ^([0-9]{1,19}(\.[0-9]{0,9})?|\.[0-9]{1,9})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a positive quantity such as 10Gi
                      rule: 'type(self) == int ? self > 0 : isQuantity(self) && quantity(self).isGreaterThan(quantity(''0''))'
                type: object
                x-kubernetes-validations:
                - message: autoGrow has no effect with ephemeral
                  rule: '!has(self.autoGrow) || !has(self.ephemeral) || !self.ephemeral'
                - message: ephemeral cannot change
                  rule: (has(self.ephemeral) && self.ephemeral) == (has(oldSelf.ephemeral)
                    && oldSelf.ephemeral)
              storageClass:
                default: {}
                description: StorageClass describes the class by which claims ask
                  for a volume from this pool.
                properties:
                  default:
                    description: Default makes it the class of claims that name none.
                    type: boolean
                  name:
                    description: Name of the class; NAMESPACE-NAME when absent.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  reclaimPolicy:
                    default: Delete
                    description: ReclaimPolicy says what happens to a new volume's
                      files when its claim is deleted.
                    enum:
                    - Retain
                    - Delete
                    type: string
                type: object
              tls:
                description: TLS keeps all but the pool's own pods from the files.
                properties:
                  disabled:
                    description: |-
                      Disabled lets in any pod that the network does. It is false when absent, but for a pool from the first release of Drover.
                      A change to false waits until no pod uses the claims, and cannot be undone after that.
                    type: boolean
                type: object
              version:
                description: Version of the engine, as x.y.z. It picks the image tag
                  and the upgrade rules.
                maxLength: 16
                type: string
                x-kubernetes-validations:
                - message: must be a version number such as 7.2.11
                  rule: self.matches('^[0-9]{1,4}([.][0-9]{1,4}){1,2}$')
            required:
            - version
            type: object
            x-kubernetes-validations:
            - message: version must have two parts, such as "10.3"
              rule: self.version.matches('^[0-9]+[.][0-9]+$')
            - message: storage.ephemeral is not offered for a pool, whose claims are
                meant to last
              rule: '!has(self.storage) || !has(self.storage.ephemeral) || !self.storage.ephemeral'
            - message: a pool's backup needs s3 with secretName, since its mounters
                take no claim and no ServiceAccount
              rule: '!has(self.backup) || has(self.backup.s3) && has(self.backup.s3.secretName)'
          status:
            default: {}
            description: Status is what Drover last saw.
            properties:
              advice:
                description: Advice lists the risks that do not keep the cluster from
                  being Ready, each with what ends it.
                items:
                  description: Advice is one risk.
                  properties:
                    message:
                      description: Message says what ends it.
                      type: string
                    reason:
                      description: Reason names its kind.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              backup:
                description: Backup gives the last good backup, and the failure of
                  a later one.
                properties:
                  failure:
                    description: Failure says why the latest backup failed. It is
                      absent once a later one is whole.
                    type: string
                  lastName:
                    description: LastName is the last good backup.
                    type: string
                  lastTime:
                    description: LastTime is when that one began. It holds all that
                      was acknowledged before.
                    format: date-time
                    type: string
                  windows:
                    description: Windows are the times that the continuous backup
                      can restore, the oldest first. What lies between them is a gap.
                      The newest 32 are shown.
                    items:
                      description: Window is a span of time of which every second
                        can be restored.
                      properties:
                        from:
                          description: From is the first second.
                          format: date-time
                          type: string
                        to:
                          description: To is the last. It is absent while the window
                            goes on to a few seconds ago.
                          format: date-time
                          type: string
                      required:
                      - from
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              binding:
                description: Binding names the Secret that tells clients how to connect.
                properties:
                  name:
                    description: Name of the Secret.
                    type: string
                required:
                - name
                type: object
              capacity:
                anyOf:
                - type: integer
                - type: string
                description: Capacity is what all claims together may ask for.
                pattern: ^([0-9]{1,19}(\.[0-9]{0,9})?|\.[0-9]{1,9})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                x-kubernetes-int-or-string: true
              claims:
                description: Claims counts the PersistentVolumes that the pool serves.
                format: int32
                type: integer
              conditions:
                description: Conditions are Available, Ready, Reconciling and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              dataLoss:
                description: DataLoss says what is lost, while something is.
                type: string
              dataLossToken:
                description: DataLossToken is set while data is lost. It is the confirm
                  value for AcceptDataLoss.
                type: string
              follow:
                description: Follow is set for a cluster that follows a source, or
                  has taken over from one.
                properties:
                  cutOverToken:
                    description: CutOverToken is set while the source cannot be followed.
                      As the confirm value of CutOver, it goes ahead with what has
                      arrived.
                    type: string
                  fenceLostAt:
                    description: FenceLostAt is when the source was last found without
                      its fence after the cut-over. Writes that it took then are not
                      in this cluster.
                    format: date-time
                    type: string
                  lagBytes:
                    description: LagBytes is how much of the source's stream of writes
                      has yet to be applied. It is absent while that is not known.
                    format: int64
                    type: integer
                  lagTransactions:
                    description: LagTransactions is the same for a ZooKeeper.
                    format: int64
                    type: integer
                  reached:
                    description: Reached says how far the copy had got, beside cutOverToken
                      and after the cut-over.
                    type: string
                  stage:
                    description: Stage is Following, Fencing, Opening or Open.
                    type: string
                required:
                - stage
                type: object
              formed:
                description: Formed is true once the cluster may have held data. From
                  then on it never starts empty unless you accept that loss.
                type: boolean
              free:
                anyOf:
                - type: integer
                - type: string
                description: Free is the largest claim that would be granted now.
                pattern: ^([0-9]{1,19}(\.[0-9]{0,9})?|\.[0-9]{1,9})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                x-kubernetes-int-or-string: true
              members:
                description: Members lists every pod of the cluster.
                items:
                  description: MemberStatus describes one pod.
                  properties:
                    group:
                      description: Group is the member's shard or node set.
                      type: string
                    message:
                      description: Message says why the member is not ready, or what
                        else is worth knowing.
                      type: string
                    name:
                      description: Name of the pod.
                      type: string
                    node:
                      description: Node that the pod is on.
                      type: string
                    ready:
                      description: Ready is true when the member does its job.
                      type: boolean
                    replaceToken:
                      description: ReplaceToken is the confirm value for ReplaceMember.
                        It is tied to the member's present volume.
                      type: string
                    role:
                      description: Role as the engine reports it, such as primary
                        or replica. Absent when unknown.
                      type: string
                  required:
                  - group
                  - name
                  - ready
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              pendingHeals:
                description: PendingHeals counts the files and directories of which
                  some copy is behind.
                format: int32
                type: integer
              readyMembers:
                description: ReadyMembers counts the entries of members that are ready.
                format: int32
                type: integer
              remedies:
                description: Remedies are what a person can do about the findings
                  in the condition Ready, the most pressing first.
                items:
                  description: Remedy is one thing that a person can do about a finding.
                    `kubectl drover explain` turns it into a command.
                  properties:
                    action:
                      description: Action is the kind of command.
                      type: string
                    keys:
                      description: Keys that a Secret needs.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    kind:
                      description: Kind of the object to act on, where the action
                        does not tell.
                      type: string
                    name:
                      description: Name of the object, member, node or Gluster volume
                        to act on.
                      type: string
                    reason:
                      description: Reason is that of the finding.
                      type: string
                    when:
                      description: When says in words what it is for.
                      type: string
                  required:
                  - action
                  - reason
                  - when
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              replicas:
                description: Replicas is the present value of the field that kubectl
                  scale sets.
                format: int32
                type: integer
              restore:
                description: Restore says from which backup the cluster was restored,
                  or that spec.restore is ignored.
                type: string
              restoreToken:
                description: RestoreToken is the confirm value for the Operation Restore.
                  It is tied to the present volumes.
                type: string
              selector:
                description: 'Selector matches one pod for each of replicas, as a
                  HorizontalPodAutoscaler needs: in a RedisCluster, the primaries.'
                type: string
              splitBrain:
                description: SplitBrain counts those whose copies disagree, so that
                  a person must choose one.
                format: int32
                type: integer
              storageClass:
                description: StorageClass is the name of the pool's class, once that
                  exists.
                type: string
              troubleSince:
                description: TroubleSince is when trouble that may pass began. Ten
                  minutes later the cluster is Stalled.
                format: date-time
                type: string
              used:
                anyOf:
                - type: integer
                - type: string
                description: Used is what the claims' files take, counting one copy.
                pattern: ^([0-9]{1,19}(\.[0-9]{0,9})?|\.[0-9]{1,9})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                x-kubernetes-int-or-string: true
              version:
                description: Version is the lowest version that a running member reports.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name may have at most 40 characters
          rule: size(self.metadata.name) <= 40
        - message: the name must start with a letter and hold only lower-case letters,
            digits and hyphens
          rule: self.metadata.name.matches('^[a-z][-a-z0-9]*$')
    served: true
    storage: true
    subresources:
      status: {}
