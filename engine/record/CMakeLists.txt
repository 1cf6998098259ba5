stoker_layer(record USES base)
