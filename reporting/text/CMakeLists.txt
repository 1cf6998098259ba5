stoker_layer(text USES base record)
