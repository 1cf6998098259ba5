name: qwen3-32b
layers: 64
kv_heads: 8
head_dim: 128
width: 5120
active_parameters: 32.8e9
