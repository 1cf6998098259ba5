stoker_layer(precondition USES workload_common)
