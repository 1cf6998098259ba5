stoker_layer(kvcache USES workload_common formats)
