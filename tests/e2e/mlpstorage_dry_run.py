"""Run by an installed mlpstorage's Python: gives it the commands in a JSON file, each with --dry-run.

Only what needs terabytes, other hosts or a server is replaced. Its parser and its rules are its own.
"""

import json
import os
import sys
import time
import types
from pathlib import Path

for module in "pymilvus", "tabulate":
    sys.modules.setdefault(module, types.ModuleType(module))

from mlpstorage_py import main  # noqa: E402
from mlpstorage_py.benchmarks import base, kvcache  # noqa: E402


def nothing(*_, **__):
    return None


base.check_capacity_4field = base.run_shared_fs_probe = main.capture_or_verify_code_image = nothing
base.Benchmark._should_collect_cluster_info = base.Benchmark._should_collect_timeseries = nothing
base.Benchmark._collect_cluster_start = base.write_systemname_yaml = nothing
kvcache.KVCacheBenchmark._probe_results_dir_shared = time.sleep = nothing

for number, call in enumerate(json.loads(Path(sys.argv[1]).read_text())):
    if os.fork() == 0:
        log = os.open(f"{number}.log", os.O_WRONLY | os.O_CREAT)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.environ.update(call["env"])
        is_benchmark = call["words"][0] == "closed"
        sys.argv = ["mlpstorage", *call["words"], *(["--dry-run"] if is_benchmark else [])]
        sys.exit(main.main())
    if os.wait()[1] != 0:
        sys.exit(f"{call['words']}\n{Path(f'{number}.log').read_text()}")
