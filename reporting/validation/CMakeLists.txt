stoker_layer(validation USES rules submission)
