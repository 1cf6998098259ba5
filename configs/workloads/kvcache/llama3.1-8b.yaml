# A token takes layers x kv_heads x head_dim x 2 (keys and values) x bytes_per_value.
name: llama3.1-8b
layers: 32
kv_heads: 8
head_dim: 128
bytes_per_value: 2
width: 4096
active_parameters: 8.03e9
