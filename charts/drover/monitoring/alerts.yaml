# Each `by` drops the operator's pod from the labels, so that an alert is the same one under another leader.
groups:
  - name: drover
    rules:
      - alert: DroverClusterUnavailable
        expr: >-
          max by (kind, namespace, name) (drover_cluster_condition{condition="Available"}) == 0
          unless on (kind, namespace, name) drover_cluster_reason{reason="Stopped"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Some data of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} cannot be read or written.
          description: Run `kubectl drover explain {{ $labels.kind | toLower }}/{{ $labels.name }} -n {{ $labels.namespace }}`.

      - alert: DroverClusterStalled
        expr: max by (kind, namespace, name) (drover_cluster_condition{condition="Stalled"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Drover cannot go on with {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} without you.
          description: Run `kubectl drover explain {{ $labels.kind | toLower }}/{{ $labels.name }} -n {{ $labels.namespace }}`.

      # A Stalled cluster is never Ready, and has its own alert.
      - alert: DroverClusterNotReady
        expr: >-
          max by (kind, namespace, name) (drover_cluster_condition{condition="Ready"}) == 0
          unless on (kind, namespace, name) drover_cluster_condition{condition="Stalled"} == 1
          unless on (kind, namespace, name) drover_cluster_reason{reason="Stopped"}
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: For an hour, {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has not been Ready.
          description: Run `kubectl drover explain {{ $labels.kind | toLower }}/{{ $labels.name }} -n {{ $labels.namespace }}`.

      - alert: DroverBackupFailed
        expr: max by (kind, namespace, name) (drover_cluster_backup_failed) == 1
        labels: {severity: warning}
        annotations:
          summary: The latest backup of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has failed.
          description: Run `kubectl drover explain {{ $labels.kind | toLower }}/{{ $labels.name }} -n {{ $labels.namespace }}`.

      - alert: DroverLogInterrupted
        expr: max by (kind, namespace, name) (drover_cluster_advice{reason="LogInterrupted"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: New writes to {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} are not reaching its continuous backup.
          description: Run `kubectl drover explain {{ $labels.kind | toLower }}/{{ $labels.name }} -n {{ $labels.namespace }}`.

      - alert: DroverVolumeNearlyFull
        expr: min by (drover_kind, namespace, drover_cluster, pod) (drover_volume_free_bytes / drover_volume_size_bytes) < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The volume of {{ $labels.namespace }}/{{ $labels.pod }} has {{ $value | humanizePercentage }} free.
          description: Raise storage.size. Run `kubectl drover explain {{ $labels.drover_kind | toLower }}/{{ $labels.drover_cluster }} -n {{ $labels.namespace }}`.

      - alert: DroverVolumeAtLimit
        expr: max by (kind, namespace, name) (drover_cluster_advice{reason="VolumeAtLimit"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Volumes of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} are filling up, and may grow no further.
          description: Raise storage.autoGrow.limit.

      # Replicas that stand by can be scraped too, so `up` would not tell.
      - alert: DroverOperatorAbsent
        expr: absent(leader_election_master_status{job="drover"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No leading Drover operator is being scraped, so clusters may go unhealed and their alerts cannot fire.
          description: Run `kubectl drover status -A`, which warns if no operator runs.
