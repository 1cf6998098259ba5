# Run this every night into one results tree, then `stoker regress` on that tree.
#
#   stoker suite nightly --storage-dir /mnt/storage --results-dir /var/lib/stoker
#
# --rehearse runs it all at a small size in seconds. To change it, start from `stoker suite nightly --print`;
# a workload whose settings change begins a new history.
format_version: 1
name: nightly
division: whatif

budget:
  time: 90min                      # the first night also makes the datasets
  write: 400GiB                    # 190 GiB of datasets once, then about 70 GiB a night
resume: false                      # a night that broke is not finished on the next
keep_evidence: 30d                 # older runs keep result.json; a baseline's keep everything
clean: false                       # the datasets are reused

workloads:
  # 15 s, from which `regress` tells why a night was slower.
  - suite: fingerprint

  # AU stays flat while storage has headroom, so these follow the saturated rate and the limit.
  - workload: training
    model: unet3d
    action: search
    accelerator_type: b200
    params: {dataset.num_files_train: 1120}         # 153 GiB
    rehearsal:
      max_accelerators: 2
      probe_time: 0.1
      params: {dataset.num_files_train: 224, dataset.record_length_bytes: 64KiB,
               dataset.record_length_bytes_stdev: 0, train.computation_time: 0.01}

  - workload: training
    model: retinanet
    action: search
    accelerator_type: b200
    params: {dataset.num_files_train: 120000}       # 36 GiB
    rehearsal:
      max_accelerators: 2
      probe_time: 0.1
      params: {dataset.num_files_train: 384, dataset.record_length_bytes: 16KiB}

  # AU and tails at a fixed load, on the same dataset. Raise the count to what you run in earnest.
  - workload: training
    model: retinanet
    accelerator_type: b200
    num_accelerators: 4
    runs: 1
    warm_up: false
    params: {dataset.num_files_train: 120000, train.epochs: 1}
    rehearsal:
      num_accelerators: 1
      params: {dataset.num_files_train: 384, dataset.record_length_bytes: 16KiB, train.epochs: 1}

  - workload: checkpointing
    model: llama3-8b
    scale: 0.2
    num_checkpoints_write: 3
    num_checkpoints_read: 3
    clean: true
    rehearsal: {scale: 0.00005, params: {checkpoint.time_between_checkpoints: 0}}

  - workload: kvcache
    mode: returning
    context_tokens: 64000
    rehearsal: {scale: 0.0001}

  - workload: vectordb
    model: DISKANN
    runs: 1
    num_vectors: 200000
    dimension: 128
    run: {search_ef: 100, num_query_processes: 4, runtime: 30}
    rehearsal: {num_vectors: 500, dimension: 16, max_degree: 16, search_list_size: 32, search_ef: 20,
                num_query_vectors: 50, num_query_processes: 1, runtime: 0.2}
