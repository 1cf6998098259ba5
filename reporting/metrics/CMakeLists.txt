stoker_layer(metrics USES record text)
