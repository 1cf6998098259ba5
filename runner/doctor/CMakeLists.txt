stoker_layer(doctor USES runner)
