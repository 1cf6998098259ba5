# Temporary files that are written, read back and replaced. Ten minutes outlast most drives' write
# caches, and the three minutes after which a badly cooled one slows down.
scratch:
  duration: 10 min
  working_set: 64 GiB
  file_size: 64 MiB
  request_size: 1 MiB
  read_percent: 50
  num_processes: 8
