# vLLM 0.36, with its file tier.
block_tokens: 64
layout: files
hashed_folders: true
direct: true
readers: 16
writers: 16
