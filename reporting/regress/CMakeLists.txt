stoker_layer(regress USES explain judge text)
