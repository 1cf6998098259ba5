# Joins workloads to reporting. The subfolders build campaigns of many runs on top.
stoker_layer(runner USES workloads reporting power posix null modelled s3)
stoker_sublayers(campaigns)
list(TRANSFORM campaigns PREPEND stoker_)
add_library(stoker_campaigns INTERFACE)
target_link_libraries(stoker_campaigns INTERFACE stoker_runner ${campaigns})
