stoker_layer(regress USES judge text)
