# 3D segmentation of medical scans: few, large files. The keys are DLIO's; the batch size and the
# compute time come from the accelerator.
model:
  name: unet3d
dataset:
  format: npz
  num_files_train: 7200
  record_length_bytes: 146600628
  record_length_bytes_stdev: 68341808
  record_length_bytes_resize: 2097152  # changes no I/O, but what a batch costs the reference
reader:
  read_threads: 4
train:
  epochs: 5
metric:
  au: 0.90
