# Mooncake Store's offload to a drive.
block_tokens: 512
layout: buckets
bucket_bytes: 256 MiB
bucket_blocks: 500
readers: 32
