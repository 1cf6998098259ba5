stoker_layer(vectordb USES workload_common)
