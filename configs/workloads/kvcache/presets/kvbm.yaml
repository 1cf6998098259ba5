# Dynamo's KV block manager.
block_tokens: 16
layout: slots
admit: second-use
direct: true
