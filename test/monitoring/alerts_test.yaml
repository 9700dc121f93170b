# Run by promtool, from hack/check-charts.
rule_files: [../../charts/drover/monitoring/alerts.yaml]
tests:
  - name: an outage fires across a change of leader, and a short one does not
    interval: 1m
    input_series:
      - {series: 'drover_cluster_condition{condition="Available", kind="Redis", namespace="shop", name="down", pod="a"}', values: 0 0 0 stale}
      - {series: 'drover_cluster_condition{condition="Available", kind="Redis", namespace="shop", name="down", pod="b"}', values: _ _ _ 0 0 0 0 1}
      - {series: 'drover_cluster_condition{condition="Available", kind="Redis", namespace="shop", name="brief", pod="b"}', values: 0 0 0 1 0 0 0 1}
      - {series: 'drover_cluster_condition{condition="Available", kind="ZooKeeper", namespace="shop", name="down", pod="b"}', values: 1x7}
      - {series: 'drover_cluster_condition{condition="Stalled", kind="ZooKeeper", namespace="shop", name="down", pod="b"}', values: 0x7}
    alert_rule_test:
      - {alertname: DroverClusterUnavailable, eval_time: 4m}
      - alertname: DroverClusterUnavailable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, kind: Redis, namespace: shop, name: down}
            exp_annotations:
              summary: Some data of Redis shop/down cannot be read or written.
              description: Run `kubectl drover explain redis/down -n shop`.
      - {alertname: DroverClusterUnavailable, eval_time: 7m}

  - name: a cluster that is not Ready has one alert, by whether it is Stalled
    interval: 1m
    input_series:
      - {series: 'drover_cluster_condition{condition="Ready", kind="GlusterPool", namespace="shop", name="stuck"}', values: 0x70}
      - {series: 'drover_cluster_condition{condition="Stalled", kind="GlusterPool", namespace="shop", name="stuck"}', values: 1x70}
      - {series: 'drover_cluster_condition{condition="Ready", kind="SearchCluster", namespace="shop", name="slow"}', values: 0x70}
      - {series: 'drover_cluster_condition{condition="Stalled", kind="SearchCluster", namespace="shop", name="slow"}', values: 0x70}
      - {series: 'drover_cluster_condition{condition="Ready", kind="Redis", namespace="shop", name="well"}', values: 1x70}
      - {series: 'drover_cluster_condition{condition="Stalled", kind="Redis", namespace="shop", name="well"}', values: 0x70}
    alert_rule_test:
      - {alertname: DroverClusterStalled, eval_time: 4m}
      - alertname: DroverClusterStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, kind: GlusterPool, namespace: shop, name: stuck}
            exp_annotations:
              summary: Drover cannot go on with GlusterPool shop/stuck without you.
              description: Run `kubectl drover explain glusterpool/stuck -n shop`.
      - {alertname: DroverClusterNotReady, eval_time: 59m}
      - alertname: DroverClusterNotReady
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, kind: SearchCluster, namespace: shop, name: slow}
            exp_annotations:
              summary: For an hour, SearchCluster shop/slow has not been Ready.
              description: Run `kubectl drover explain searchcluster/slow -n shop`.

  - name: a nearly full volume fires, and one with room or of unknown size does not
    interval: 1m
    input_series:
      - {series: 'drover_volume_free_bytes{drover_kind="Redis", namespace="shop", drover_cluster="db", pod="full"}', values: 9x10}
      - {series: 'drover_volume_size_bytes{drover_kind="Redis", namespace="shop", drover_cluster="db", pod="full"}', values: 100x10}
      - {series: 'drover_volume_free_bytes{drover_kind="Redis", namespace="shop", drover_cluster="db", pod="roomy"}', values: 11x10}
      - {series: 'drover_volume_size_bytes{drover_kind="Redis", namespace="shop", drover_cluster="db", pod="roomy"}', values: 100x10}
      - {series: 'drover_volume_free_bytes{drover_kind="Redis", namespace="shop", drover_cluster="db", pod="unknown"}', values: 0x10}
      - {series: 'drover_volume_size_bytes{drover_kind="Redis", namespace="shop", drover_cluster="db", pod="unknown"}', values: 0x10}
    alert_rule_test:
      - {alertname: DroverVolumeNearlyFull, eval_time: 9m}
      - alertname: DroverVolumeNearlyFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, drover_kind: Redis, namespace: shop, drover_cluster: db, pod: full}
            exp_annotations:
              summary: The volume of shop/full has 9% free.
              description: Raise storage.size. Run `kubectl drover explain redis/db -n shop`.

  - name: neither a replica that stands by nor another operator counts as a leader
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{job="drover", pod="a"}', values: 1x9 stale}
      - {series: 'leader_election_master_status{job="drover", pod="b"}', values: 0x20}
      - {series: 'leader_election_master_status{job="other", pod="c"}', values: 1x20}
    alert_rule_test:
      - {alertname: DroverOperatorAbsent, eval_time: 9m}
      - {alertname: DroverOperatorAbsent, eval_time: 14m}
      - alertname: DroverOperatorAbsent
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No leading Drover operator is being scraped, so clusters may go unhealed and their alerts cannot fire.
              description: Run `kubectl drover status -A`, which warns if no operator runs.

  - name: a failed backup fires until a later one is whole
    interval: 1m
    input_series:
      - {series: 'drover_cluster_backup_failed{kind="Redis", namespace="shop", name="orders"}', values: 0 1 1 0}
    alert_rule_test:
      - {alertname: DroverBackupFailed, eval_time: 0m}
      - alertname: DroverBackupFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Redis, namespace: shop, name: orders}
            exp_annotations:
              summary: The latest backup of Redis shop/orders has failed.
              description: Run `kubectl drover explain redis/orders -n shop`.
      - {alertname: DroverBackupFailed, eval_time: 3m}

  - name: a stopped cluster is no outage
    interval: 1m
    input_series:
      - {series: 'drover_cluster_condition{kind="Redis", namespace="shop", name="orders", condition="Available"}', values: 0x70}
      - {series: 'drover_cluster_condition{kind="Redis", namespace="shop", name="orders", condition="Ready"}', values: 0x70}
      - {series: 'drover_cluster_reason{kind="Redis", namespace="shop", name="orders", reason="Stopped"}', values: 1x70}
    alert_rule_test:
      - {alertname: DroverClusterUnavailable, eval_time: 65m}
      - {alertname: DroverClusterNotReady, eval_time: 65m}

  - name: advice that cannot wait fires
    interval: 1m
    input_series:
      - {series: 'drover_cluster_advice{kind="Redis", namespace="shop", name="orders", reason="VolumeAtLimit"}', values: 1x10}
      - {series: 'drover_cluster_advice{kind="Redis", namespace="shop", name="orders", reason="LogInterrupted"}', values: 1x10}
      - {series: 'drover_cluster_advice{kind="Redis", namespace="shop", name="other", reason="NoTLS"}', values: 1x10}
    alert_rule_test:
      - {alertname: DroverLogInterrupted, eval_time: 4m}
      - {alertname: DroverVolumeAtLimit, eval_time: 4m}
      - alertname: DroverLogInterrupted
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Redis, namespace: shop, name: orders}
            exp_annotations:
              summary: New writes to Redis shop/orders are not reaching its continuous backup.
              description: Run `kubectl drover explain redis/orders -n shop`.
      - alertname: DroverVolumeAtLimit
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Redis, namespace: shop, name: orders}
            exp_annotations:
              summary: Volumes of Redis shop/orders are filling up, and may grow no further.
              description: Raise storage.autoGrow.limit.
