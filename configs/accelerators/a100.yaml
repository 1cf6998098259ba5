name: a100
description: NVIDIA A100
memory_gb: 80
models:
  unet3d:
    batch_size: 7
    computation_time: 0.636
    origin: measured
    source: MLPerf Storage
