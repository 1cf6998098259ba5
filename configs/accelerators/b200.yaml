# An emulated accelerator: for each model, its batch size and the seconds of compute a step.
# `origin` says whether that time was measured on the hardware, or derived from another's.
name: b200
description: NVIDIA B200
memory_gb: 180
bf16_tflops: 2250  # the maker's dense peak
models:
  unet3d:
    batch_size: 7
    computation_time: 0.162
    origin: derived
    source: MLPerf Storage v3.0, the H100's time halved
  retinanet:
    batch_size: 24
    computation_time: 0.04755
    origin: measured
    source: MLPerf Storage v3.0
  dlrm:
    batch_size: 16384
    computation_time: 0.000375
    origin: measured
    source: MLPerf Storage v3.0
  flux:
    batch_size: 48
    computation_time: 1.35
    origin: measured
    source: MLPerf Storage v3.0
