stoker_layer(explain USES compare judge text)
