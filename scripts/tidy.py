"""Runs clang-tidy on the compilation units that hold sources from the given folders.

A unit that passed is not checked again until its preprocessed text or the checks change.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "stoker" / "tidy"


def sources_of(unit: Path) -> list[Path]:
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'#include "(.*)"', unit.read_text())]


def fingerprint(entry: dict[str, str]) -> str:
    words = shlex.split(entry["command"])
    output = words.index("-o")
    preprocess = [*words[:output], *words[output + 2 :], "-E", "-P", "-C", "-w"]
    text = subprocess.run(preprocess, cwd=entry["directory"], capture_output=True, check=False).stdout
    checks = (ROOT / ".clang-tidy").read_bytes()
    return hashlib.sha256(text.replace(bytes(ROOT), b"") + checks).hexdigest()


def passes(build: Path, entry: dict[str, str]) -> bool:
    mark = PASSED / fingerprint(entry)
    if mark.exists():
        return True
    own_files = f"^{re.escape(str(ROOT))}/(accelerators|cli|engine|reporting|runner|tests|workloads)/"
    command = ["clang-tidy-22", "--quiet", f"-p={build}", f"--header-filter={own_files}", entry["file"]]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode == 0:
        mark.touch()
    else:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    folders = [Path(folder).resolve() for folder in sys.argv[2:]]

    def is_wanted(source: Path) -> bool:
        return not source.is_relative_to(build) and any(source.is_relative_to(f) for f in folders)

    entries = json.loads((build / "compile_commands.json").read_text())
    wanted = [entry for entry in entries if any(map(is_wanted, sources_of(Path(entry["file"]))))]
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda entry: passes(build, entry), wanted))
    print(f"clang-tidy: {sum(outcomes)} of {len(outcomes)} units are clean")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
