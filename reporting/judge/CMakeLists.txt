# What compare and regress share: which runs count, what differs between two, and Student's t.
find_package(Boost REQUIRED)
stoker_layer(judge USES record metrics catalog)
