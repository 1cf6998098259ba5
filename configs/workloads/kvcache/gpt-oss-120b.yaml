name: gpt-oss-120b
layers: 36
kv_heads: 8
head_dim: 64
width: 2880
active_parameters: 5.1e9
full_attention_layers: 18
