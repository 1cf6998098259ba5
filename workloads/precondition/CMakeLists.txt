stoker_layer(precondition USES checkpoint)
