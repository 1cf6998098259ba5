name: h100
description: NVIDIA H100
memory_gb: 80
bf16_tflops: 989  # the maker's dense peak
models:
  unet3d:
    batch_size: 7
    computation_time: 0.323
    origin: measured
    source: MLPerf Storage
  resnet50:
    batch_size: 400
    computation_time: 0.224
    origin: measured
    source: MLPerf Storage
  cosmoflow:
    batch_size: 1
    computation_time: 0.0035
    origin: measured
    source: MLPerf Storage
