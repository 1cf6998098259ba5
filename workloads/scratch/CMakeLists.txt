stoker_layer(scratch USES checkpoint)
