name: gpt-oss-120b
layers: 36
kv_heads: 8
head_dim: 64
