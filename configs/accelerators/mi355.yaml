name: mi355
aliases: [mi355x]
description: AMD Instinct MI355X
memory_gb: 288
bf16_tflops: 2500  # the maker's dense peak
models:
  retinanet:
    batch_size: 36
    computation_time: 0.071325
    origin: derived
    source: MLPerf Storage v3.0, the B200's batch and time × 1.5
  dlrm:
    batch_size: 16384
    computation_time: 0.0005625
    origin: derived
    source: MLPerf Storage v3.0, the B200's time × 1.5
  flux:
    batch_size: 72
    computation_time: 2.025
    origin: derived
    source: MLPerf Storage v3.0, the B200's batch and time × 1.5
