stoker_layer(compare USES judge system text)
