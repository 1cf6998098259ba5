stoker_workload(io)
