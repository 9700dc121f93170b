---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: databackups.drover.dev
spec:
  group: drover.dev
  names:
    categories:
    - drover
    kind: DataBackup
    listKind: DataBackupList
    plural: databackups
    shortNames:
    - dbackup
    singular: databackup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.target.name
      name: Target
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.bytes
      name: Bytes
      type: integer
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
        description: DataBackup makes one backup, of the same name. Deleting the object
          leaves the backup in the store.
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
            description: Spec names the cluster.
            properties:
              target:
                description: Target is the cluster. Its spec.backup says where the
                  backup goes.
                properties:
                  kind:
                    description: Kind of the cluster.
                    enum:
                    - GlusterPool
                    - Redis
                    - RedisCluster
                    - SearchCluster
                    - ZooKeeper
                    type: string
                  name:
                    description: Name of the cluster.
                    maxLength: 40
                    minLength: 1
                    type: string
                required:
                - kind
                - name
                type: object
            required:
            - target
            type: object
            x-kubernetes-validations:
            - message: a DataBackup cannot change; create a new one
              rule: self == oldSelf
          status:
            default: {}
            description: Status says how far the backup has come.
            properties:
              bytes:
                description: Bytes is its size in the store.
                format: int64
                type: integer
              clusterID:
                description: ClusterID tells the cluster from an earlier one of the
                  same name.
                type: string
              conditions:
                description: Conditions are Ready, Reconciling and Stalled. Ready
                  and Stalled are final.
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
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              startTime:
                description: StartTime is when it began. It holds all that was acknowledged
                  before.
                format: date-time
                type: string
              store:
                description: Store is where it is.
                properties:
                  claimName:
                    description: ClaimName, in place of s3, is a ReadWriteMany claim.
                      Every pod mounts it, so a change restarts them.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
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
                type: object
              version:
                description: Version of the engine that wrote it.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name may have at most 128 characters
          rule: size(self.metadata.name) <= 128
    served: true
    storage: true
    subresources:
      status: {}
