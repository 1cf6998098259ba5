# SGLang 1.0.1, with HiCache's file backend. Its time limit on a fetch is left out, so slow storage shows as a wait.
block_tokens: 64
layout: files
direct: false
readers: 1
writers: 1
least_match_tokens: 256
