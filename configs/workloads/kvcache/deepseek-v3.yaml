# Latent attention keeps one compressed vector a layer (512 values, and 64 for the position).
name: deepseek-v3
layers: 61
latent_dim: 576
width: 7168
active_parameters: 37e9
