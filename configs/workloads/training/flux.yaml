# Text to image: encoded prompts and latents in wide Parquet rows. What-if only.
model:
  name: flux
reader:
  read_threads: 8
train:
  epochs: 1
metric:
  au: 0.90
dataset:
  format: parquet
  num_files_train: 4296
  num_samples_per_file: 288
  record_length_bytes: 2164832
  parquet:
    columns:
      - {name: t5_encodings, dtype: float32, size: 524328}
      - {name: clip_encodings, dtype: float32, size: 409}
      - {name: mean, dtype: float32, size: 8232}
      - {name: logvar, dtype: float32, size: 8232}
      - {name: timestamp, dtype: float32, size: 7}
