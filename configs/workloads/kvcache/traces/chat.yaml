# An hour of chat, with the statistics of Moonshot AI's conversation trace (Qin et al., FAST '25).
# Lengths are in tokens. A figure is fixed, or log-normal with this median and 90th percentile.
duration: 1 h
conversations: 7850
block_tokens: 512
personas:
  chat:
    share: 1
    shared_prefix: 512
    first_prompt: {median: 4900, p90: 23500}
    next_prompt: {median: 500, p90: 5500}
    answer: {median: 300, p90: 600}
    turns: {median: 1.15, p90: 2.8}
    pause: {median: 125 s, p90: 490 s}
    max_context: 131072
