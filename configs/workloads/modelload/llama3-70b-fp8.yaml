# A cold load of the weights of a 70B model at 8 bits.
weights:
  size: 70 GB
  shard_size: 5 GB
load:
  request_size: 16 MiB
  repeats: 3
