---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: redis.drover.dev
spec:
  group: drover.dev
  names:
    categories:
    - drover
    kind: Redis
    listKind: RedisList
    plural: redis
    shortNames:
    - dredis
    singular: redis
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - description: Members and Sentinels that are ready
      jsonPath: .status.readyMembers
      name: Members
      type: integer
    - jsonPath: .status.primary
      name: Primary
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Redis is one Redis or Valkey server, or a primary with replicas
          and perhaps Sentinels.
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
            description: Spec is the Redis that you want.
            properties:
              auth:
                description: Auth says how clients log in.
                properties:
                  disabled:
                    description: Disabled lets clients in without a password.
                    type: boolean
                  key:
                    description: Key is the entry of the Secret that holds the password.
                      It is "password" when absent.
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    type: string
                  overlap:
                    description: Overlap is how long a replaced password goes on working
                      once the new one does. It is 15m when absent.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 15m or 24h
                      rule: duration(self) >= duration('0s')
                  secretName:
                    description: SecretName is a Secret in this namespace with the
                      password. One is generated when absent.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  superuser:
                    description: |-
                      Superuser lets the user "default" administer the server, as with CONFIG SET or REPLICAOF.
                      It is false when absent, but for a cluster from the first release of Drover.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: give secretName or disabled, not both
                  rule: '!(has(self.secretName) && has(self.disabled) && self.disabled)'
              backup:
                description: Backup says where backups go, when they are made and
                  how many are kept.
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
              distribution:
                default: Redis
                description: 'Distribution picks the server: Redis from 7.0.1, or
                  Valkey from 7.2.'
                enum:
                - Redis
                - Valkey
                type: string
              expose:
                description: Expose gives the Services outside addresses. With Sentinel
                  every pod gets one, which Sentinels then give to clients.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations go on every exposed Service.
                    maxProperties: 64
                    type: object
                  type:
                    description: Type of the Services.
                    enum:
                    - NodePort
                    - LoadBalancer
                    type: string
                required:
                - type
                type: object
              failover:
                description: Failover says when a primary is replaced.
                properties:
                  timeout:
                    description: |-
                      Timeout is how long a primary may be silent before a replica takes over. A primary that is cut off takes writes
                      for as long, and those are lost. One whose server is seen to end is replaced at once. It is 2s when absent.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 2s to 5m
                      rule: duration(self) >= duration('2s') && duration(self) <=
                        duration('5m')
                type: object
              follow:
                description: Follow makes a new cluster a read-only copy of a running
                  one. After the cut-over it keeps that one fenced, until it is removed.
                properties:
                  address:
                    description: 'Address is HOST:PORT of the source: its Service,
                      any of its servers, or with sentinelMasterName a Sentinel. Only
                      the new cluster''s pods call it.'
                    maxLength: 260
                    type: string
                    x-kubernetes-validations:
                    - message: must be HOST:PORT, with no scheme and no password
                      rule: self.matches('^([-._A-Za-z0-9]+|\\[[0-9A-Fa-f:.]+\\]):[1-9][0-9]{0,4}$')
                  key:
                    description: Key is that of the password in the Secret. It is
                      "password" when absent.
                    maxLength: 253
                    pattern: ^[-._a-zA-Z0-9]+$
                    type: string
                  secretName:
                    description: SecretName names a Secret in this namespace with
                      the source's password. Without it, none is sent.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  sentinelMasterName:
                    description: SentinelMasterName is what the Sentinels at address
                      call the primary.
                    maxLength: 128
                    type: string
                  tls:
                    description: TLS is for a source that takes only TLS.
                    properties:
                      secretName:
                        description: |-
                          SecretName names a Secret with the source's authority in ca.crt, and a client certificate in tls.crt and tls.key if the source
                          asks for one. Without it, the public authorities are trusted.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      serverName:
                        description: ServerName is a name in every server's certificate.
                          It is the host of address when absent.
                        maxLength: 253
                        type: string
                    type: object
                  user:
                    description: User is who logs in to the source. It is "default"
                      when absent. A ZooKeeper uses it with the scheme "digest".
                    maxLength: 128
                    type: string
                required:
                - address
                type: object
              image:
                description: Image is a whole image reference, used in place of the
                  chart's repository and version.
                maxLength: 512
                pattern: ^\S*$
                type: string
              members:
                default: 1
                description: 'Members counts the pods that hold the data: the primary
                  and its replicas.'
                format: int32
                maximum: 16
                minimum: 1
                type: integer
              networkPolicy:
                description: NetworkPolicy closes the cluster's inner ports to other
                  pods.
                properties:
                  enabled:
                    description: Enabled is true when absent, but for a cluster from
                      the first release of Drover.
                    type: boolean
                  from:
                    description: From keeps the client ports to the cluster's namespace
                      and these callers.
                    items:
                      description: Caller is some pods, or a range of addresses.
                      properties:
                        cidr:
                          description: CIDR admits addresses, such as 10.1.0.0/16.
                          format: cidr
                          maxLength: 43
                          type: string
                        namespace:
                          description: Namespace admits its pods.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        podLabels:
                          additionalProperties:
                            type: string
                          description: PodLabels admits only those of them that have
                            these labels.
                          maxProperties: 16
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: give cidr, or namespace and perhaps podLabels
                        rule: has(self.cidr) != has(self.__namespace__) && !(has(self.cidr)
                          && has(self.podLabels))
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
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
              restore:
                description: Restore fills a new cluster from a backup. It is used
                  only before the cluster first forms.
                properties:
                  backupName:
                    description: BackupName is the name of the DataBackup that made
                      it.
                    maxLength: 128
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  claimName:
                    description: ClaimName, in place of s3, is a ReadWriteMany claim.
                      Every pod mounts it, so a change restarts them.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  cluster:
                    description: Cluster says whose logs, as NAME, NAMESPACE/NAME
                      or a cluster ID. When absent, it is this one's namesake, or
                      the only one in the store.
                    maxLength: 128
                    type: string
                  paths:
                    description: |-
                      Paths are within the prefix or the claim. Redis: an RDB file. RedisCluster: one for each shard. ZooKeeper: one server's
                      dataDir, and its dataLogDir if it has one. SearchCluster: the folder of a snapshot repository, or "." for all of the store.
                    items:
                      maxLength: 512
                      minLength: 1
                      type: string
                    maxItems: 256
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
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
                  snapshot:
                    description: Snapshot is one in the repository of a SearchCluster's
                      paths. It is the latest that is whole when absent.
                    maxLength: 255
                    type: string
                  time:
                    description: Time is in RFC 3339, such as 2030-01-31T23:59:00Z,
                      or "latest". The cluster gets every write of a continuous backup
                      from before that second.
                    maxLength: 40
                    minLength: 1
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give either backupName or paths or time
                  rule: '[has(self.backupName), has(self.time), has(self.paths)].exists_one(given,
                    given)'
                - message: cluster goes with time
                  rule: '!has(self.cluster) || has(self.time)'
                - message: snapshot goes with paths
                  rule: '!has(self.snapshot) || has(self.paths)'
                - message: give at most one of s3 and claimName
                  rule: '!has(self.s3) || !has(self.claimName)'
              sentinel:
                description: Sentinel adds Sentinels, which then decide failovers.
                  Without it, the operator does.
                properties:
                  members:
                    default: 3
                    description: Members counts the Sentinels. A failover takes a
                      majority of them.
                    format: int32
                    maximum: 9
                    minimum: 3
                    type: integer
                  podTemplate:
                    description: PodTemplate is merged over the Redis's own podTemplate.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resources:
                    description: Resources of each Sentinel's container.
                    properties:
                      limits:
                        description: Limits are what the container may use at most.
                        maxProperties: 8
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      requests:
                        description: 'Requests are what the scheduler reserves, such
                          as {cpu: 0.5, memory: 1Gi}.'
                        maxProperties: 8
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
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
              tls:
                description: TLS covers clients, replication, the cluster bus and
                  Sentinel.
                properties:
                  allowPlaintext:
                    description: AllowPlaintext also takes clients that use no TLS,
                      so that they can move one by one.
                    type: boolean
                  enabled:
                    description: Enabled has clients use TLS. It can change while
                      the cluster runs.
                    type: boolean
                  keys:
                    description: Keys names other entries of that Secret.
                    properties:
                      authority:
                        description: Authority is "ca.crt" when absent.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      certificate:
                        description: Certificate is "tls.crt" when absent.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      privateKey:
                        description: PrivateKey is "tls.key" when absent.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                    type: object
                  lifetime:
                    description: |-
                      Lifetime is that of Drover's own certificates, which are renewed halfway. Their authority lasts five times as long.
                      It is 8760h when absent.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1m to 87600h
                      rule: duration(self) >= duration('1m') && duration(self) <=
                        duration('87600h')
                  secretName:
                    description: |-
                      SecretName is a Secret in this namespace with tls.crt, tls.key and ca.crt.
                      Drover issues and renews its own certificates when absent.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: 'secretName and lifetime need enabled: true'
                  rule: has(self.enabled) && self.enabled || !has(self.secretName)
                    && !has(self.lifetime)
                - message: lifetime is for Drover's own certificates; give it or secretName,
                    not both
                  rule: '!(has(self.secretName) && has(self.lifetime))'
                - message: 'allowPlaintext needs enabled: true'
                  rule: has(self.enabled) && self.enabled || !has(self.allowPlaintext)
                    || !self.allowPlaintext
              users:
                description: Users are further users, each with its own password and
                  rules. Changes restart nothing.
                items:
                  description: RedisUser is one more user that clients can log in
                    as.
                  properties:
                    key:
                      description: Key is another entry of that Secret to take the
                        password from.
                      maxLength: 253
                      pattern: ^[-._a-zA-Z0-9]+$
                      type: string
                    name:
                      description: Name is the user's. "default" and names that start
                        with "drover" are taken.
                      maxLength: 64
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.@]*$
                      type: string
                      x-kubernetes-validations:
                      - message: default and names that start with drover are taken
                        rule: self != 'default' && !self.startsWith('drover')
                    rules:
                      description: Rules are Redis ACL rules, such as "~orders:* +@read".
                        They cannot set a password.
                      maxLength: 4096
                      type: string
                    secretName:
                      description: SecretName is a Secret in this namespace with the
                        key "password".
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  - rules
                  - secretName
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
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
            - message: version must have three parts, such as 7.2.11
              rule: self.version.matches('^[0-9]+[.][0-9]+[.][0-9]+$')
            - message: give at most one of follow and restore
              rule: '!has(self.follow) || !has(self.restore)'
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
              primary:
                description: Primary is the pod that takes writes. Absent when none
                  is known to.
                type: string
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
              troubleSince:
                description: TroubleSince is when trouble that may pass began. Ten
                  minutes later the cluster is Stalled.
                format: date-time
                type: string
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
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.members
        statusReplicasPath: .status.replicas
      status: {}
