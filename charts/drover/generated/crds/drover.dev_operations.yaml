---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: operations.drover.dev
spec:
  group: drover.dev
  names:
    categories:
    - drover
    kind: Operation
    listKind: OperationList
    plural: operations
    shortNames:
    - dop
    singular: operation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .spec.target.name
      name: Target
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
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
        description: Operation is an action on a cluster. It is immutable and runs
          once.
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
            description: Spec is the action.
            properties:
              backupName:
                description: BackupName, for Restore, is a backup in the store of
                  the target's spec.backup.
                maxLength: 128
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              confirm:
                description: Confirm is a token from the target's status, needed by
                  ReplaceMember, AcceptDataLoss and Restore, and by CutOver when the
                  source is gone.
                maxLength: 64
                minLength: 1
                type: string
              member:
                description: |-
                  Member is a pod's name. Restart: the only pod to restart; all when absent. Switchover: the primary
                  to step down or the replica to promote. ReplaceMember: the pod whose volume is discarded.
                maxLength: 63
                minLength: 1
                type: string
              target:
                description: Target is the cluster to act on.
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
              time:
                description: Time, for Restore, is a second of the target's continuous
                  backup, in RFC 3339.
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a time such as 2030-01-31T23:59:00Z
                  rule: self.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+(Z|[-+][0-9:]{5})$')
              type:
                description: Type is the action.
                enum:
                - Restart
                - Switchover
                - ReplaceMember
                - AcceptDataLoss
                - CutOver
                - Restore
                type: string
            required:
            - target
            - type
            type: object
            x-kubernetes-validations:
            - message: an Operation cannot change; create a new one
              rule: self == oldSelf
            - message: ReplaceMember needs member, and confirm set to that member's
                replaceToken from the target's status
              rule: self.type != 'ReplaceMember' || has(self.member) && has(self.confirm)
            - message: AcceptDataLoss takes no member, and needs confirm set to dataLossToken
                from the target's status
              rule: self.type != 'AcceptDataLoss' || has(self.confirm) && !has(self.member)
            - message: CutOver takes no member
              rule: self.type != 'CutOver' || !has(self.member)
            - message: Restore takes no member, and needs either backupName or time,
                and confirm set to restoreToken from the target's status
              rule: self.type != 'Restore' || has(self.confirm) && !has(self.member)
                && has(self.backupName) != has(self.time)
            - message: backupName and time go with the type Restore
              rule: self.type == 'Restore' || !has(self.backupName) && !has(self.time)
          status:
            default: {}
            description: Status says how far the action has come.
            properties:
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
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
