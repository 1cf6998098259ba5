stoker_layer(quick USES runner)
