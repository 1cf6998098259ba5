name: llama3.1-70b-instruct
layers: 80
kv_heads: 8
head_dim: 128
width: 8192
active_parameters: 70.6e9
