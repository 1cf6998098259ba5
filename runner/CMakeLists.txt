# Joins workloads to reporting. The subfolders build campaigns of many runs on top.
stoker_layer(runner USES workloads reporting power posix null modelled s3)
stoker_sublayers(campaigns)
stoker_layer_group(campaigns runner ${campaigns})
