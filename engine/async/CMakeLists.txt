stoker_layer(async USES base record)
