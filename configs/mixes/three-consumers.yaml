# Training, search and checkpoints on one array. The loads are those of one small GPU server and the SLOs are
# common ones: print this file, and put your own in.
#
#   stoker mix three-consumers --storage-dir /mnt/storage
format_version: 1
name: three-consumers
duration: 10min
window: 10s
alone: 2min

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
      - au >= 90%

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
      - p99 < 45ms
      - p99/p50 <= 3

  - name: checkpoint
    workload: checkpointing
    model: llama3-8b
    o_direct: true
    start: 1min
    pause: 90s
    slos:
      - bandwidth >= 2 GB/s
