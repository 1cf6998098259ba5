stoker_layer(mix USES runner)
