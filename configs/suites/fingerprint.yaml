# Five traits of the storage, each apart from the others, in under 20 s and 256 MiB. With one on each side,
# `stoker explain` tells less bandwidth from fewer IOPS, slower reads, slower opens and slower flushes.
#
#   stoker suite fingerprint --storage-dir /mnt/storage --results-dir results
#
# Another suite takes it in as the entry `- suite: fingerprint`. Its data is small enough for the storage's own
# cache, so its figures are for holding against each other, not for quoting.
format_version: 1
name: fingerprint
division: whatif
resume: false

workloads:
  - {workload: io, name: fingerprint/bandwidth, trait: bandwidth, size: 32MiB, file_size: 8MiB,
     block_size: 1MiB, depth: 16, duration: 3, clean: false, rehearsal: {size: 8MiB, duration: 0.1}}
  - {workload: io, name: fingerprint/iops, trait: iops, size: 32MiB, file_size: 8MiB,
     block_size: 4KiB, depth: 32, duration: 3, clean: false, rehearsal: {size: 8MiB, duration: 0.1}}
  - {workload: io, name: fingerprint/latency, trait: latency, size: 32MiB, file_size: 8MiB,
     block_size: 4KiB, depth: 1, duration: 2, clean: true, rehearsal: {size: 8MiB, duration: 0.1}}

  # Files of one block, since an object is written whole.
  - {workload: io, name: fingerprint/opens, trait: opens, size: 256KiB, file_size: 4KiB,
     block_size: 4KiB, depth: 1, open_each: true, duration: 2, clean: false, rehearsal: {duration: 0.1}}
  - {workload: io, name: fingerprint/flushes, trait: flushes, size: 256KiB, file_size: 4KiB,
     block_size: 4KiB, depth: 1, read_percent: 0, sync: true, duration: 1, clean: true, rehearsal: {duration: 0.1}}
