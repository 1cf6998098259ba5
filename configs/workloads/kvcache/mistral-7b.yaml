name: mistral-7b
layers: 32
kv_heads: 8
head_dim: 128
