stoker_layer(sizing USES judge text)
