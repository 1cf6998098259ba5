# The load of MLPerf Storage v3.0. --config-file and --params change any key; a closed run changes none.

# Each user draws a persona, then a ceiling for its prompts and its answers (tokens) and a think time.
personas:
  chatbot: {min_context: 512, max_context: 4096, min_answer: 50, max_answer: 200, min_think: 0.1, max_think: 0.5}
  coding: {min_context: 4096, max_context: 25000, min_answer: 100, max_answer: 500, min_think: 0.2, max_think: 1}
  document: {min_context: 4096, max_context: 16384, min_answer: 200, max_answer: 800, min_think: 0.3, max_think: 1.5}

# In order of priority; batch users are the rest. The targets are for the time to the first token.
classes:
  interactive: {share: 0.15, p95: 50 ms, p99: 100 ms}
  responsive: {share: 0.35, p95: 100 ms, p99: 200 ms}
  batch: {p95: 1 s, p99: 5 s}

conversations:
  end_chance: 0.2
  max_turns: 50
  remembered: 1000
  system_prompt_chance: 0.2

decode:
  tokens_per_read: 32
  below_context: 10000

# For each --generation-mode.
token_time: {none: 0, fast: 0.002, realistic: 0.03}

rag:
  chance: 0.1
  chunk_tokens: 512
  chunks_per_document: 16
  chunks_per_request: 5
  retrieval_distribution: uniform

# A memory tier fills to one share of its limit, and takes no object above the other.
tiers:
  fill_share: 0.8
  largest_share: 0.95
  # What follows is Stoker's own.
  memory_copy_per_s: 10 GiB
  direct_request: 4 MiB

serving:
  prefix_tokens: 1024
  follow_up_share: 0.125
  max_context: 131072
  block_tokens: 2048
  reads_in_flight: 64
  returns: 10
