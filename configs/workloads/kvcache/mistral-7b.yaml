name: mistral-7b
layers: 32
kv_heads: 8
head_dim: 128
width: 4096
active_parameters: 7.24e9
