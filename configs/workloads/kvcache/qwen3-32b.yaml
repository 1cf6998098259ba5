name: qwen3-32b
layers: 64
kv_heads: 8
head_dim: 128
