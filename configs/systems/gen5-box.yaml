# An example to copy and edit. The hardware is made up.
system_under_test:
  solution:
    submission_name: gen5-box
    friendly_description: One server with Gen5 drives, exported over NFS with RDMA
    architecture:
      storage_location: remote
      benchmark_API: file
      product_API: file
      client_footprint: open_source
      client_installation: in_box
    capabilities:
      multi_host: true
      simultaneous_write: true
      simultaneous_read: true
      remap_time_in_seconds: 0
    usable_capacity_tib: 97.8
    availability: available
  deployment: onprem
  total_rack_units: 2
  product_nodes:
    - friendly_description: Storage server
      quantity: 1
      chassis:
        model_name: Example F2
        rack_units: 2
        cpu_model: Example 64-core
        cpu_qty: 1
        cpu_cores: 64
        memory_capacity: 384
        power:
          min_psus_active: 1
          psus_configured:
            - {unit_count: 2, inlet_voltage: 240, nameplate_power_watts: 2000, efficiency: Titanium}
      networking:
        - {unit_count: 2, type: ethernet, state: up, speed: 400, traffic: [data]}
      drives:
        - unit_count: 8
          vendor_name: Example
          model_name: G5-15360
          interface: nvme
          media_type: TLC
          capacity_in_GB: 15360
      operating_system: {name: Debian GNU/Linux, version: "12"}
  clients:
    - friendly_description: Benchmark client
      quantity: 4
      chassis:
        model_name: Example W1
        rack_units: 1
        cpu_model: Example 24-core
        cpu_qty: 2
        cpu_cores: 48
        memory_capacity: 512
        power:
          min_psus_active: 1
          psus_configured:
            - {unit_count: 2, inlet_voltage: 240, nameplate_power_watts: 1100, efficiency: Platinum}
      networking:
        - {unit_count: 1, type: ethernet, state: up, speed: 200, traffic: [data]}
      operating_system: {name: Debian GNU/Linux, version: "12"}
