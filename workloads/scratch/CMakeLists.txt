stoker_layer(scratch USES workload_common)
