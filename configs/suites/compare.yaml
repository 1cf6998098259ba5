# Finds one system's limits. Run it unchanged on each system, from the same clients, then `stoker compare`.
#
#   stoker suite compare --storage-dir /mnt/pair --results-dir gen4 --systemname ha-pair
#
# --dry-run gives the hours and terabytes, and --rehearse runs it all at a small size in about a minute.
format_version: 1
name: compare
division: whatif

# hosts: [client1, client2, client3, client4]

# Each workload's data goes when it is done. The preconditioning files stay until `stoker clean`.
clean: true

workloads:
  - workload: precondition
    fill: 60                       # percent; the datasets below must fit in the rest
    rehearsal: {fill: null, size: 8MiB, passes: 1, round_time: 0.05, steady_within: 500, writers: 2}

  # 15 s, from which `compare` tells why one system is ahead.
  - suite: fingerprint

  # Datasets should be several times the storage's own cache.
  - workload: training
    model: unet3d
    action: search
    accelerator_type: b200
    runs: 3
    params: {dataset.num_files_train: 14000}        # 1.9 TiB
    rehearsal:
      runs: 1
      max_accelerators: 2
      probe_time: 0.1
      params: {dataset.num_files_train: 224, dataset.record_length_bytes: 64KiB,
               dataset.record_length_bytes_stdev: 0, train.computation_time: 0.01}

  - workload: training
    model: retinanet
    action: search
    accelerator_type: b200
    runs: 3
    params: {dataset.num_files_train: 4000000}      # 1.2 TiB
    rehearsal:
      runs: 1
      max_accelerators: 2
      probe_time: 0.1
      params: {dataset.num_files_train: 384, dataset.record_length_bytes: 16KiB}

  - workload: checkpointing
    model: llama3-8b
    runs: 5
    num_checkpoints_write: 3
    num_checkpoints_read: 3
    rehearsal: {runs: 2, scale: 0.00005, params: {checkpoint.time_between_checkpoints: 0}}

  - workload: kvcache
    action: search
    runs: 3
    max_p99: 1s
    storage_capacity_gb: 2000
    rehearsal: {runs: 1, scale: 0.0001, max_users: 8, probe_time: 0.5, storage_capacity_gb: 1,
                generation_mode: none}

  - workload: vectordb
    model: DISKANN
    action: search
    runs: 3
    num_vectors: 1000000
    dimension: 768
    max_p99: 50ms
    min_recall: 0.9
    rehearsal: {runs: 1, num_vectors: 500, dimension: 16, max_degree: 16, search_list_size: 32,
                num_query_vectors: 50, max_clients: 2, probe_time: 0.1, max_p99: 1s}
