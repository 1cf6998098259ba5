stoker_layer(checkpoint USES workload_common)
