# Reporting sees only engine/base and engine/record, so any report can be redone from saved files.
stoker_sublayers(parts)
stoker_layer_group(reporting ${parts})
