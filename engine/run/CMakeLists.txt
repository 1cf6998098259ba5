stoker_layer(run USES storage cluster host)
