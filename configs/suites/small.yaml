# A rehearsal of a submission: every workload and protocol, scaled down to seconds and megabytes.
# Its figures say little about the storage; `stoker quick` gives a first look at that.
#
#   stoker suite small --storage-dir /mnt/storage
format_version: 1
name: small
division: whatif
clean: true
archive: true

workloads:
  - workload: training
    model: retinanet
    accelerator_type: b200
    num_accelerators: 1
    params:
      dataset.num_files_train: 144
      train.epochs: 1

  - workload: checkpointing
    model: llama3-8b
    scale: 0.00005
    params:
      checkpoint.time_between_checkpoints: 0

  - workload: kvcache
    scale: 0.0001
    duration: 0.5
    trials: 1

  - workload: vectordb
    model: DISKANN
    num_vectors: 1000
    dimension: 32
    max_degree: 16
    search_list_size: 32
    run:
      search_ef: 20
      num_query_vectors: 100
      queries: 100
