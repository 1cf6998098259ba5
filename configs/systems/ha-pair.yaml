# An example to copy and edit. The hardware is made up.
system_under_test:
  solution:
    submission_name: ha-pair
    friendly_description: Two controllers and a shelf of Gen4 drives, exported over NVMe/TCP
    architecture:
      storage_location: remote
      benchmark_API: file
      product_API: block
      client_footprint: open_source
      client_installation: in_box
    capabilities:
      multi_host: true
      simultaneous_write: false
      simultaneous_read: true
      remap_time_in_seconds: 15
    usable_capacity_tib: 120.5
    availability: available
  deployment: onprem
  total_rack_units: 5  # Nodes and switches; clients never count.
  product_nodes:
    - friendly_description: Controller
      quantity: 2
      chassis:
        model_name: Example C2
        rack_units: 2
        cpu_model: Example 32-core
        cpu_qty: 1
        cpu_cores: 32
        memory_capacity: 256
        power:
          min_psus_active: 1  # Spares count towards provisioned watts all the same.
          psus_configured:
            - {unit_count: 2, inlet_voltage: 240, nameplate_power_watts: 1600, efficiency: Titanium}
      networking:
        - {unit_count: 2, type: ethernet, state: up, speed: 100, traffic: [data, backend]}
      drives:
        - unit_count: 12
          vendor_name: Example
          model_name: G4-7680
          interface: nvme
          media_type: TLC
          capacity_in_GB: 7680
      operating_system: {name: Example OS, version: "4.10"}
  product_switches:  # Only those that no client attaches to.
    - unit_count: 1
      vendor_name: Example
      model_name: S8
      rack_units: 1
      ports:
        - {unit_count: 8, type: ethernet, state: down}
      power:
        min_psus_active: 1
        psus_configured:
          - {unit_count: 2, inlet_voltage: 240, nameplate_power_watts: 300, efficiency: Gold}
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
