# Object detection in photographs: many small files.
model:
  name: retinanet
dataset:
  format: jpeg
  num_files_train: 1170301
  record_length_bytes: 322957
reader:
  read_threads: 8
train:
  epochs: 8
metric:
  au: 0.85
