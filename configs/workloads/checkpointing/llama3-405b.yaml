# Llama 3 405B as MLPerf Storage v3.0 checkpoints it. The keys are DLIO's; see docs/reference/checkpointing.md.
model:
  num_layers: 126
  model_datatype: fp16
  optimizer_datatype: fp32
  transformer:
    vocab_size: 128256
    hidden_size: 16384
    ffn_hidden_size: 53248
    num_attention_heads: 128
    num_kv_heads: 8
  parallelism:
    tensor: 8
    pipeline: 32
    zero_stage: 1
checkpoint:
  num_processes: 512
  num_checkpoints_write: 10
  num_checkpoints_read: 10
  time_between_checkpoints: 5
  fsync: true
