# vLLM's simple disk backend.
block_tokens: 16
layout: slots
direct: true
readers: 2
writers: 2
