# LMCache 0.5.7, with its fs_native adapter.
block_tokens: 256
layout: files
direct: false
readers: 256
writers: 4
evict_share: 0.2
