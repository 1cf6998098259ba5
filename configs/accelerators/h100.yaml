name: h100
description: NVIDIA H100
memory_gb: 80
models:
  unet3d:
    batch_size: 7
    computation_time: 0.323
    origin: measured
    source: MLPerf Storage
