name: a100
description: NVIDIA A100
memory_gb: 80
bf16_tflops: 312  # the maker's dense peak
models:
  unet3d:
    batch_size: 7
    computation_time: 0.636
    origin: measured
    source: MLPerf Storage
  resnet50:
    batch_size: 400
    computation_time: 0.435
    origin: measured
    source: MLPerf Storage
  cosmoflow:
    batch_size: 1
    computation_time: 0.00551
    origin: measured
    source: MLPerf Storage
