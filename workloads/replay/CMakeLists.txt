stoker_workload(replay USES capture)
