name: llama3.1-70b-instruct
layers: 80
kv_heads: 8
head_dim: 128
