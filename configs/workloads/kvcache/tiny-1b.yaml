name: tiny-1b
layers: 12
kv_heads: 4
head_dim: 128
width: 1024
active_parameters: 1e9
