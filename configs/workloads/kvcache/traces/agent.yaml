# Coding agents, with the statistics of 37 conversations of Callan Fox's kv-cache-tester traces.
duration: 3 h
conversations: 37
starts_within: 1 min
seed: 24
block_tokens: 64
personas:
  agent:
    first_prompt: {median: 65000, p90: 120000}
    next_prompt: {median: 1300, p90: 5000}
    answer: {median: 230, p90: 800}
    turns: {median: 64, p90: 220}
    pause: {median: 21 s, p90: 130 s}
    max_context: 165000
