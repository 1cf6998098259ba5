# One training server with eight GPUs and eight local PCIe Gen5 drives. The figures are typical of data
# sheets, not of one product; a badly cooled drive sustains far less, so measure for ten minutes or more.
format_version: 1
name: Gen5 GPU server

path:
  pcie: 8 x 15.75 GB/s  # four Gen5 lanes to each drive
  memory: 307 GB/s  # eight channels of DDR5-4800
  drives:
    read: 8 x 14 GB/s
    write: 8 x 10 GB/s

delivers:
  read_p99: 0.13 ms

demand:
  accelerators: 8
  accelerators_per_node: 8
  per_accelerator: 4 GB/s
  price_per_hour: 3
  model: {size: 250 GB}
  kv_cache: {size: 16 GB}
  checkpoint: {size: 1 TB, every: 30 min}
  search: {budget: 100 ms, dependent_reads: 30}

tiers:
  model: {copies: 8, capacity: 7.68 TB, drive_writes_per_day: 1}
  dataset: {holds: 18 TB, capacity: 3 x 7.68 TB, drive_writes_per_day: 1}
  scratch: {holds: 4 TB, capacity: 7.68 TB, written_per_day: 10 TB, drive_writes_per_day: 3}
  checkpoint: {copies: 10, capacity: 3 x 7.68 TB, drive_writes_per_day: 3}

upgrades:
  - name: Four more drives
    path:
      pcie: 12 x 15.75 GB/s
      drives: {read: 12 x 14 GB/s, write: 12 x 10 GB/s}
