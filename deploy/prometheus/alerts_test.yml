# promtool test rules alerts_test.yml
# Each case has a series that must fire beside a similar one that must not.
rule_files: [alerts.yml]
tests:
  - name: every worker of a job is gone or unready; losing one of two is not an outage
    interval: 1m
    input_series:
      - {series: 'shoal_ready{job="gone", instance="a"}', values: 1x5 stale}
      - {series: 'shoal_ready{job="unready", instance="b"}', values: 1x5 0x20}
      - {series: 'shoal_ready{job="fine", instance="c"}', values: 1x5 stale}
      - {series: 'shoal_ready{job="fine", instance="d"}', values: 1x10 0x3 1x10}
    alert_rule_test:
      - {alertname: ShoalDown, eval_time: 10m}
      - alertname: ShoalDown
        eval_time: 14m
        exp_alerts:
          - exp_labels: {job: gone, severity: critical}
            exp_annotations: {summary: No worker of gone is ready.}
          - exp_labels: {job: unready, severity: critical}
            exp_annotations: {summary: No worker of unready is ready.}
      - alertname: ShoalWorkerNotReady
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: unready, instance: b, severity: warning}
            exp_annotations: {summary: b cannot reach Kafka or join its group.}

  - name: a crash loop; one restart, and other programs' loops, are not reported
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="shoal", instance="a"}', values: 1x4 2x4 3x4 4x5}
      - {series: 'process_start_time_seconds{job="shoal", instance="b"}', values: 1x9 2x10}
      - {series: 'process_start_time_seconds{job="other", instance="c"}', values: 1+1x20}
      - {series: 'shoal_ready{job="shoal", instance="a"}', values: 0x20}
      - {series: 'shoal_ready{job="shoal", instance="b"}', values: 1x20}
    alert_rule_test:
      - alertname: ShoalWorkerRestarting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: shoal, instance: a, severity: warning}
            exp_annotations: {summary: a restarted 3 times in 30 minutes.}

  - name: records wait and nothing is committed; a silent topic is healthy
    interval: 1m
    input_series:
      - {series: 'shoal_lag_records{instance="stuck", partition="0"}', values: 50x20}
      - {series: 'shoal_commits_total{instance="stuck"}', values: 7x20}
      - {series: 'shoal_lag_records{instance="idle", partition="1"}', values: 0x20}
      - {series: 'shoal_commits_total{instance="idle"}', values: 7x20}
      - {series: 'shoal_lag_records{instance="busy", partition="2"}', values: 50x20}
      - {series: 'shoal_commits_total{instance="busy"}', values: 0+30x20}
    alert_rule_test:
      - alertname: ShoalNotCommitting
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: stuck, severity: critical}
            exp_annotations: {summary: stuck has records waiting and commits nothing.}

  - name: a backlog that grows; one that shrinks is left alone
    interval: 1m
    input_series:
      - {series: 'shoal_lag_seconds{partition="0"}', values: 0+20x30}
      - {series: 'shoal_lag_records{partition="0"}', values: 0+1000x30}
      - {series: 'shoal_lag_seconds{partition="1"}', values: 9000-100x30}
      - {series: 'shoal_lag_records{partition="1"}', values: 90000-1000x30}
    alert_rule_test:
      - alertname: ShoalFallingBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {partition: "0", severity: warning}
            exp_annotations: {summary: "Partition 0 is 6m 40s behind, and losing ground."}

  - name: states that last; those that pass are not reported
    interval: 1m
    input_series:
      - {series: 'shoal_paused{partition="0", reason="registry"}', values: 1x40}
      - {series: 'shoal_paused{partition="1", reason="registry"}', values: 0x32 1x5}
      - {series: 'shoal_model_problem{partition="0", problem="all_noise"}', values: 1x40}
      - {series: 'shoal_model_problem{partition="1", problem="one_cluster"}', values: 0x20 1x20}
      - {series: 'shoal_model_problem{partition="2", problem="wrong_shape"}', values: 1x40}
      - {series: 'shoal_model_problem{partition="3", problem="missing_feature"}', values: 0x32 1x5}
      - {series: 'shoal_snapshot_truncated{partition="0"}', values: 1x40}
      - {series: 'shoal_snapshot_truncated{partition="1"}', values: 0x40}
    alert_rule_test:
      - alertname: ShoalPartitionPaused
        eval_time: 35m
        exp_alerts:
          - exp_labels: {partition: "0", reason: registry, severity: critical}
            exp_annotations: {summary: "Partition 0 is paused: registry."}
      - alertname: ShoalInputChanged
        eval_time: 35m
        exp_alerts:
          - exp_labels: {partition: "2", problem: wrong_shape, severity: warning}
            exp_annotations: {summary: "The records of partition 2 have changed: wrong_shape."}
      - alertname: ShoalModelProblem
        eval_time: 35m
        exp_alerts:
          - exp_labels: {partition: "0", problem: all_noise, severity: warning}
            exp_annotations: {summary: The model of partition 0 shows all_noise.}
      - alertname: ShoalSnapshotTruncated
        eval_time: 35m
        exp_alerts:
          - exp_labels: {partition: "0", severity: warning}
            exp_annotations: {summary: Snapshots of partition 0 leave out some centres.}

  - name: aborts and rebalances that go on; a broker restart and a rollout are not reported
    interval: 1m
    input_series:
      - {series: 'shoal_aborts_total{instance="a"}', values: 0+1x40}
      - {series: 'shoal_aborts_total{instance="b"}', values: 0x30 2x10}
      - {series: 'shoal_rebalances_total{job="restless", kind="assigned"}', values: 0+1x40}
      - {series: 'shoal_rebalances_total{job="rollout", kind="assigned"}', values: 1x24 1+4x5 21x10}
    alert_rule_test:
      - alertname: ShoalAborting
        eval_time: 35m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: a keeps dropping and redoing its work.}
      - alertname: ShoalRebalancing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: restless, severity: warning}
            exp_annotations: {summary: The partitions of restless keep moving between workers.}

  - name: one burst of bad records; a trickle is not reported
    interval: 1m
    input_series:
      - {series: 'shoal_records_total{job="burst", partition="0"}', values: 0+100000x20}
      - {series: 'shoal_dead_letters_total{job="burst", partition="0"}', values: 0x14 100000x5}
      - {series: 'shoal_records_total{job="trickle", partition="0"}', values: 0+100000x20}
      - {series: 'shoal_dead_letters_total{job="trickle", partition="0"}', values: 0+10x20}
    alert_rule_test:
      - alertname: ShoalDeadLetters
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: burst, severity: warning}
            exp_annotations: {summary: 10% of the records of burst cannot be learned.}

  - name: many outliers; the usual few are not reported
    interval: 1m
    input_series:
      - {series: 'shoal_vectors_total{job="changed", partition="0"}', values: 0+1000x20}
      - {series: 'shoal_outliers_total{job="changed", partition="0"}', values: 0+250x20}
      - {series: 'shoal_vectors_total{job="usual", partition="0"}', values: 0+1000x20}
      - {series: 'shoal_outliers_total{job="usual", partition="0"}', values: 0+20x20}
    alert_rule_test:
      - alertname: ShoalOutliers
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: changed, severity: info}
            exp_annotations: {summary: 25% of the vectors of changed are outliers.}

  - name: novel clusters give one alert that ends; other births and a restart give none
    interval: 1m
    input_series:
      - {series: 'shoal_novel_events_total{job="new", partition="0"}', values: 0x9 1x30}
      - {series: 'shoal_novel_events_total{job="new", partition="1"}', values: 0x10 1x29}
      - {series: 'shoal_novel_events_total{job="usual", partition="0"}', values: 3x9 0x30}
      - {series: 'shoal_events_total{job="usual", partition="0", type="born"}', values: 0+1x40}
    alert_rule_test:
      - {alertname: ShoalNovelCluster, eval_time: 9m}
      - alertname: ShoalNovelCluster
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: new, severity: info}
            exp_annotations: {summary: A new kind of record has formed a cluster in new.}
      - {alertname: ShoalNovelCluster, eval_time: 30m}

  - name: the merged view leaves partitions out; a silent one is not reported
    interval: 1m
    input_series:
      - {series: 'shoal_merge_partitions{job="merge", standing="other_shape"}', values: 2x40}
      - {series: 'shoal_merge_partitions{job="merge", standing="silent"}', values: 1x40}
    alert_rule_test:
      - alertname: ShoalMergeIncomplete
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: merge, standing: other_shape, severity: warning}
            exp_annotations: {summary: "The merged view leaves out 2 partitions: other_shape."}

  - name: a worker's merge fails; one that is unready altogether has its own alert
    interval: 1m
    input_series:
      - {series: 'shoal_merge_ready{job="shoal", instance="a", task="merge"}', values: 0x20}
      - {series: 'shoal_merge_ready{job="shoal", instance="a", task="follow"}', values: 1x20}
      - {series: 'shoal_ready{job="shoal", instance="a"}', values: 1x20}
      - {series: 'shoal_merge_ready{job="shoal", instance="b", task="merge"}', values: 0x20}
      - {series: 'shoal_ready{job="shoal", instance="b"}', values: 0x20}
    alert_rule_test:
      - {alertname: ShoalMergeFailing, eval_time: 9m}
      - alertname: ShoalMergeFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: shoal, instance: a, task: merge, severity: warning}
            exp_annotations: {summary: "a learns, but its task merge for the merged view fails."}

  - name: groups are evicted; those that were idle do not count
    interval: 1m
    input_series:
      - {series: 'shoal_groups_expired_total{job="shoal", partition="0", cause="idle"}', values: 0+5x20}
      - {series: 'shoal_groups_expired_total{job="shoal", partition="0", cause="max"}', values: 0x10 3x10}
    alert_rule_test:
      - {alertname: ShoalGroupsEvicted, eval_time: 9m}
      - alertname: ShoalGroupsEvicted
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: shoal, severity: warning}
            exp_annotations: {summary: "Groups of shoal lose their models, as there are over groups.max."}
