# Training, search and small synced writes on an HA pair while one controller fails and comes back. The writes show
# whether anything acknowledged is lost. Give the two commands:
#
#   export FAIL_CONTROLLER='ssh array ha takeover a'
#   export RESTORE_CONTROLLER='ssh array ha giveback a'
#   stoker mix ha-failover --storage-dir /mnt/storage
format_version: 1
name: ha-failover
duration: 10min
window: 10s
alone: 1min
environment: [FAIL_CONTROLLER, RESTORE_CONTROLLER]

workloads:
  - name: training
    workload: training
    model: unet3d
    accelerator_type: b200
    num_accelerators: 1
    params:
      dataset.num_files_train: 1400
      reader.odirect: true
    slos:
      - au >= 90% during healthy, degraded, recovered
      - stall < 30s
      - errors <= 0

  - name: search
    workload: vectordb
    model: DISKANN
    distribution: synthetic
    num_vectors: 10000000
    run:
      search_ef: 50
      num_query_processes: 16
      arrival_rate: 500
    slos:
      - p99 < 45ms during healthy, recovered
      - p99 < 100ms during degraded
      - recovery < 45s during failback
      - errors <= 0

  - name: oltp
    workload: io
    size: 10GiB
    read_percent: 50
    sync: true
    rate: 2000
    slos:
      - stall < 30s
      - errors <= 0

events:
  - at: 2min
    phase: failover
    run: eval "$FAIL_CONTROLLER"
    undo: eval "$RESTORE_CONTROLLER"
    undo_at: 6min
  - at: 3min
    phase: degraded
  - at: 6min
    phase: failback
  - at: 7min
    phase: recovered
