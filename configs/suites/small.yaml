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
  - workload: checkpointing
    model: llama3-8b
    scale: 0.0001
    params:
      checkpoint.time_between_checkpoints: 0
