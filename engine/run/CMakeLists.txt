stoker_layer(run USES promises cluster host)
