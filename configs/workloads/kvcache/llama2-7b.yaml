name: llama2-7b
layers: 32
kv_heads: 32
head_dim: 128
width: 4096
active_parameters: 6.74e9
