stoker_layer(cluster USES async)
