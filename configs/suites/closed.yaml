# A whole CLOSED-style submission. Start your own from it:
#
#   stoker suite closed --print > closed.yaml
#   stoker suite closed.yaml --dry-run
#
# Any flag of a workload is a key here, with underscores: --num-accelerators is num_accelerators.
# Relative paths start from this file's folder.
format_version: 1
name: closed
division: closed

# organization: Acme
# systemname: acme-array-1
# system_file: acme-array-1.yaml   # draft it with `stoker system collect`
# storage_dir: /mnt/storage        # on the storage under test
# results_dir: results             # on another file system
# hosts: [client1, client2]        # leave out to run on this host alone
# client_host_memory_in_gb: 256    # with hosts: the memory of each

# Remove each workload's data once its runs are done, so that only one's has to fit at a time.
clean: true

# Delete the entries that you do not submit.
workloads:
  - workload: training
    model: unet3d
    accelerator_type: b200
    num_accelerators: 1            # or auto: a search finds the most that pass

  - workload: training
    model: retinanet
    accelerator_type: b200         # or mi355
    num_accelerators: 1

  - workload: checkpointing
    model: llama3-8b

  - workload: checkpointing
    model: llama3-70b

  - workload: checkpointing
    model: llama3-405b

  - workload: checkpointing
    model: llama3-1t

  - workload: kvcache

  # Needs a Milvus server whose data lies on the storage under test.
  - workload: vectordb
    model: DISKANN
    vdb_engine: milvus
    host: 127.0.0.1
    port: 19530
    # storage_root: /mnt/storage/milvus   # required: where the server keeps its data
