stoker_layer(suite USES runner mix)
