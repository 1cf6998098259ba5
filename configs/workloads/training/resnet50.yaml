# Image classification: photographs packed into large TFRecord files. What-if only.
model:
  name: resnet50
reader:
  read_threads: 8
  file_shuffle: "off"
  sample_shuffle: "off"
train:
  epochs: 5
metric:
  au: 0.90
dataset:
  format: tfrecord
  num_files_train: 1024
  num_samples_per_file: 1251
  record_length_bytes: 114660.07
