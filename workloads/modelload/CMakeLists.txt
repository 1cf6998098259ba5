stoker_layer(modelload USES checkpoint)
