"""Runs the benchmark suites. Exits 1 if a target was missed."""

import argparse
import importlib
import os
import sys
from pathlib import Path

import dlio_peer
import elbencho_peer
import lmcache_peer
from harness import Bench, MissingPeer


def main() -> int:
    binary = Path(os.environ["STOKER"]).resolve()
    known = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("[a-z]*.py"))
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(known)} (default: all)")
    parser.add_argument("--dir", type=Path, default=binary.parent, help="a folder on the disk to use")
    parser.add_argument("--rounds", type=int, default=3, help="interleaved runs of each side")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="only measurements with this in their title"
    )
    parser.add_argument(
        "--dlio", metavar="PATH", help="an installed dlio_benchmark, or its environment (or STOKER_DLIO)"
    )
    parser.add_argument(
        "--lmcache", metavar="PATH", help="an installed lmcache, or its environment (or STOKER_LMCACHE)"
    )
    parser.add_argument("--elbencho", metavar="PATH", help="an elbencho program (or STOKER_ELBENCHO)")
    parser.add_argument(
        "--kv-trace", metavar="PATH", help="a trace of coding agents, in place of the generated one"
    )
    arguments = parser.parse_args()
    for variable, path, find in (
        ("STOKER_DLIO", arguments.dlio, dlio_peer.program),
        ("STOKER_LMCACHE", arguments.lmcache, lmcache_peer.program),
        ("STOKER_ELBENCHO", arguments.elbencho, elbencho_peer.program),
    ):
        if path:
            os.environ[variable] = path
            try:
                find()
            except MissingPeer as missing:
                parser.error(str(missing))
    if arguments.kv_trace:
        os.environ["STOKER_KV_TRACE"] = arguments.kv_trace
    for unknown in set(arguments.suites) - set(known):
        parser.error(f"unknown suite '{unknown}'; the choices are {', '.join(known)}")

    bench = Bench(binary, arguments.dir, arguments.rounds, arguments.only)
    for name in arguments.suites or known:
        print(f"\n== {name}", flush=True)
        try:
            importlib.import_module(f"suites.{name}").run(bench)
        except MissingPeer as missing:
            print(f"not measured: {missing}")
    if not bench.only_matched:
        parser.error(f"no measurement that can run here has '{arguments.only}' in its title")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
