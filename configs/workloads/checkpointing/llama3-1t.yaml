# Llama 3 at a trillion parameters, as MLPerf Storage v3.0 checkpoints it. The keys are DLIO's; see docs/reference/checkpointing.md.
model:
  num_layers: 128
  model_datatype: fp16
  optimizer_datatype: fp32
  transformer:
    vocab_size: 128256
    hidden_size: 25872
    ffn_hidden_size: 98304
    num_attention_heads: 192
    num_kv_heads: 32
  parallelism:
    tensor: 8
    pipeline: 64
    zero_stage: 1
checkpoint:
  num_processes: 1024
  num_checkpoints_write: 10
  num_checkpoints_read: 10
  time_between_checkpoints: 5
  fsync: true
