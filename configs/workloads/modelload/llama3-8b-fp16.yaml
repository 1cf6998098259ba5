# A cold load of the weights of an 8B model at 16 bits.
weights:
  size: 16 GB
  shard_size: 5 GB
load:
  request_size: 16 MiB
  repeats: 3
