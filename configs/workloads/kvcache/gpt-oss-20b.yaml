name: gpt-oss-20b
layers: 24
kv_heads: 8
head_dim: 64
width: 2880
active_parameters: 3.6e9
full_attention_layers: 12
