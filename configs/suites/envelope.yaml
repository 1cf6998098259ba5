# The storage's own limits in about ten minutes: bandwidth and IOPS over block sizes, latency against load for
# reads, synced writes and a mixture, and the rate of opens.
#
#   stoker suite envelope --storage-dir /mnt/storage --results-dir gen4 --systemname ha-pair
#
# `stoker compare` lays two systems' results over each other, and `stoker plan --measured` sizes by them.
# The data should be several times the storage's own cache. To change its size, start from --print.
format_version: 1
name: envelope
division: whatif
resume: false

# hosts: [client1, client2, client3, client4]

workloads:
  - workload: io
    name: io/read-sizes
    size: &size 32GiB
    on_objects: &objects {size: 256MiB}    # each block is an object there
    sweep: block_size=4KiB,16KiB,64KiB,256KiB,1MiB,4MiB
    depth: 64
    duration: 15
    rehearsal: {size: 512KiB, duration: 0.1, depth: 4, sweep: "block_size=4KiB,128KiB"}

  - workload: io
    name: io/read-curve
    action: search
    probe_time: 7
    size: *size
    on_objects: *objects
    rehearsal: &small {size: 512KiB, probe_time: 0.05, max_depth: 4}

  - workload: io
    name: io/mixed-curve
    action: search
    probe_time: 7
    size: *size
    on_objects: *objects
    read_percent: 70
    rehearsal: *small

  # Each write is timed until the storage says that it is durable.
  - workload: io
    name: io/write-curve
    action: search
    probe_time: 7
    size: *size
    on_objects: *objects
    read_percent: 0
    sync: true
    rehearsal: *small

  - workload: io
    name: io/write-sizes
    size: *size
    on_objects: *objects
    read_percent: 0
    sweep: block_size=4KiB,16KiB,64KiB,256KiB,1MiB,4MiB
    depth: 64
    duration: 15
    clean: true
    rehearsal: {size: 512KiB, duration: 0.1, depth: 4, sweep: "block_size=4KiB,128KiB"}

  - workload: io
    name: io/opens
    size: 64MiB
    file_size: 4KiB
    open_each: true
    duration: 15
    clean: true
    rehearsal: {size: 256KiB, duration: 0.1}
