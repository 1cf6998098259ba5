# A cold load of the weights of a 70B model at 4 bits.
weights:
  size: 40 GB
  shard_size: 5 GB
load:
  request_size: 16 MiB
  repeats: 3
