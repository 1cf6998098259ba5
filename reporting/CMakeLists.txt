# Reporting sees only engine/base and engine/record, so any report can be redone from saved files.
stoker_sublayers(parts)
list(TRANSFORM parts PREPEND stoker_)
add_library(stoker_reporting INTERFACE)
target_link_libraries(stoker_reporting INTERFACE ${parts})
