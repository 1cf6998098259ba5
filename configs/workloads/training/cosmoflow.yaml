# Cosmology: one simulated volume in each TFRecord file. What-if only.
model:
  name: cosmoflow
reader:
  read_threads: 4
  shuffle_size: 2
train:
  epochs: 5
metric:
  au: 0.70
dataset:
  format: tfrecord
  num_files_train: 524288
  record_length_bytes: 2828486
  record_length_bytes_stdev: 71311
