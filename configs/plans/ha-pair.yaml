# Two active controllers on a PCIe Gen4 fabric, serving NVMe over TCP to 32 inference GPUs.
# The link rates and latencies are those that Aerodisk published; the drives and tiers are examples.
format_version: 1
name: Gen4 HA pair
controllers: 2

path:
  front_end: 4 x 25 GbE
  fabric: 63 GB/s
  cables: 63 GB/s
  controller_memory: 204 GB/s
  drives:
    read: 24 x 7 GB/s
    write: 24 x 4 GB/s
    after_failover: 100%  # Both controllers reach every drive.

delivers:
  read_p99: 1.5 ms  # over TCP, under load

demand:
  accelerators: 32
  accelerators_per_node: 8
  per_accelerator: 1 GB/s
  price_per_hour: 3
  model: {parameters: 70B, bits: 16}
  kv_cache: {size: 16 GB}  # Llama 3.1 8B at 128,000 tokens
  checkpoint: {parameters: 70B, per_parameter: 14 B, every: 30 min}
  search: {budget: 100 ms, dependent_reads: 30}

tiers:
  model: {copies: 10, capacity: 7.68 TB}
  dataset: {holds: 80 TB, capacity: 16 x 7.68 TB}
  scratch: {holds: 10 TB, capacity: 3 x 7.68 TB, written_per_day: 10 TB, drive_writes_per_day: 3}
  checkpoint: {copies: 20, capacity: 4 x 7.68 TB, drive_writes_per_day: 3}

upgrades:
  - name: PCIe Gen5 fabric
    path: {fabric: 126 GB/s, cables: 126 GB/s}
  - name: RDMA
    read_p99: 0.13 ms
  - name: 4 x 100 GbE front end
    path: {front_end: 4 x 100 GbE}
