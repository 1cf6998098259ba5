find_package(LibArchive REQUIRED)
stoker_layer(submission USES catalog metrics system LIBRARIES LibArchive::LibArchive)
