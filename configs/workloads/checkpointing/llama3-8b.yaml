# Llama 3 8B as MLPerf Storage v3.0 checkpoints it. The keys are DLIO's; see docs/reference/checkpointing.md.
model:
  num_layers: 32
  model_datatype: fp16
  optimizer_datatype: fp32
  transformer:
    vocab_size: 128256
    hidden_size: 4096
    ffn_hidden_size: 14336
    num_attention_heads: 32
    num_kv_heads: 8
  parallelism:
    tensor: 1
    pipeline: 1
    zero_stage: 3
checkpoint:
  num_processes: 8
  num_checkpoints_write: 10
  num_checkpoints_read: 10
  time_between_checkpoints: 5
  fsync: true
