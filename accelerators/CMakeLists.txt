stoker_layer(accelerators USES run)
