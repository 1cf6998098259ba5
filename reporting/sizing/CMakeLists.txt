stoker_layer(sizing USES record text)
