# docs/operations.md says what to do for each alert. One deployment is one job in one namespace.
groups:
  - name: shoal-worker
    rules:
      - alert: ShoalDown
        # Pods that are gone leave no `up` series, so a job is known by its past.
        expr: |
          group by (namespace, job) (max_over_time(shoal_ready[1d]))
            unless group by (namespace, job) (shoal_ready == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No worker of {{ $labels.job }} is ready."

      - alert: ShoalWorkerNotReady
        expr: shoal_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Kafka or join its group."

      - alert: ShoalWorkerRestarting
        expr: |
          changes(process_start_time_seconds[30m]) > 2
            and on (job, instance) max_over_time(shoal_ready[30m])
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} restarted {{ $value }} times in 30 minutes."

      - alert: ShoalNotCommitting
        expr: |
          sum without (partition) (shoal_lag_records) > 0
            and increase(shoal_commits_total[5m]) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has records waiting and commits nothing."

      - alert: ShoalFallingBehind
        # A backlog that shrinks needs nobody.
        expr: shoal_lag_seconds > 60 and deriv(shoal_lag_records[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Partition {{ $labels.partition }} is {{ $value | humanizeDuration }} behind, and losing ground."

      - alert: ShoalPartitionPaused
        expr: shoal_paused == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Partition {{ $labels.partition }} is paused: {{ $labels.reason }}."

      - alert: ShoalAborting
        expr: increase(shoal_aborts_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps dropping and redoing its work."

      - alert: ShoalRebalancing
        expr: max by (namespace, job) (increase(shoal_rebalances_total{kind="assigned"}[15m])) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The partitions of {{ $labels.job }} keep moving between workers."

  - name: shoal-data
    rules:
      - alert: ShoalDeadLetters
        expr: |
          sum by (namespace, job) (rate(shoal_dead_letters_total[10m]))
            / sum by (namespace, job) (rate(shoal_records_total[10m])) > 0.01
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the records of {{ $labels.job }} cannot be learned."

      - alert: ShoalOutliers
        expr: |
          sum by (namespace, job) (rate(shoal_outliers_total[10m]))
            / sum by (namespace, job) (rate(shoal_vectors_total[10m])) > 0.1
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the vectors of {{ $labels.job }} are outliers."

      - alert: ShoalNovelCluster
        # Several partitions often see the same new thing, so a job gets one alert.
        expr: sum by (namespace, job) (increase(shoal_novel_events_total[15m])) > 0
        labels: {severity: info}
        annotations:
          summary: "A new kind of record has formed a cluster in {{ $labels.job }}."

      - alert: ShoalInputChanged
        expr: shoal_model_problem{problem=~"missing_feature|wrong_shape"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The records of partition {{ $labels.partition }} have changed: {{ $labels.problem }}."

      - alert: ShoalModelProblem
        expr: shoal_model_problem{problem!~"missing_feature|wrong_shape"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The model of partition {{ $labels.partition }} shows {{ $labels.problem }}."

      - alert: ShoalGroupsEvicted
        expr: sum by (namespace, job) (increase(shoal_groups_expired_total{cause="max"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Groups of {{ $labels.job }} lose their models, as there are over groups.max."

      - alert: ShoalMergeFailing
        expr: shoal_merge_ready == 0 and on (job, instance) shoal_ready == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} learns, but its task {{ $labels.task }} for the merged view fails."

      - alert: ShoalMergeIncomplete
        expr: shoal_merge_partitions{standing=~"other_shape|unreadable"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The merged view leaves out {{ $value }} partitions: {{ $labels.standing }}."

      - alert: ShoalSnapshotTruncated
        expr: shoal_snapshot_truncated == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Snapshots of partition {{ $labels.partition }} leave out some centres."
