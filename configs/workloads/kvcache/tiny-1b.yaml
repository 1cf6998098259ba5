name: tiny-1b
layers: 12
kv_heads: 4
head_dim: 128
