# An example to copy: many 256 KiB images in each chunked HDF5 file, read one sample at a time.
# Its batch size and compute time stand for no real accelerator.
model:
  name: hdf5-example
reader:
  batch_size: 32
  read_threads: 4
train:
  epochs: 2
  computation_time: 0.05
metric:
  au: 0.90
dataset:
  format: hdf5
  num_files_train: 256
  num_samples_per_file: 128
  record_length_bytes: 262144
  hdf5:
    chunk_dims: [1, 512, 512]  # samples, height, width; leave it out for one contiguous array
