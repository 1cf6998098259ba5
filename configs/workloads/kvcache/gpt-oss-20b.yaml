name: gpt-oss-20b
layers: 24
kv_heads: 8
head_dim: 64
