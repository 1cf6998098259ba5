find_package(LibArchive REQUIRED)

stoker_layer(workload_common FOLDER common USES run accelerators metrics LIBRARIES LibArchive::LibArchive)
stoker_sublayers(each_workload)
stoker_layer(workloads USES workload_common ${each_workload})
