"""LMCache's own benchmark of its file adapter."""

import json
import os
from pathlib import Path

from harness import MissingPeer

# LMCache reports its use to its makers unless told not to. Without bytecode, each start is slow.
ENVIRONMENT = {"LMCACHE_TRACK_USAGE": "false", "PYTHONDONTWRITEBYTECODE": ""}


def program() -> Path:
    """The LMCache that --lmcache names: its program, or the environment that holds it."""
    if not os.environ.get("STOKER_LMCACHE"):
        raise MissingPeer("give --lmcache the path of an installed LMCache 0.5.7")
    named = Path(os.environ["STOKER_LMCACHE"]).absolute()
    for path in (named, named / "lmcache", named / "bin" / "lmcache"):
        if path.is_file() and os.access(path, os.X_OK):
            return path
    raise MissingPeer(f"{named} is not lmcache, nor an environment that has it")


def command(
    folder: Path, block_bytes: int, keys: int, rounds: int, direct: bool, output: Path
) -> list[object]:
    """Stores `rounds` batches of `keys` blocks, looks them up, and loads them."""
    adapter = json.dumps({"type": "fs_native", "base_path": str(folder), "use_odirect": direct})
    words = (
        f"bench l2 --data-size-kb {block_bytes >> 10} --num-keys {keys} --rounds {rounds} --warmup-rounds 0 "
        "--lookup-max-hit-rate 1 --l1-align-bytes 4096 --format json"
    )
    return [program(), *words.split(), "--l2-adapter", adapter, "--output", output]


def seconds(output: Path) -> float:
    """The time of its stores, lookups and loads, without its start."""
    parts = [part for key, part in json.loads(output.read_text())["metrics"].items() if key.startswith("op_")]
    if any(part["total_success"] != part["total_keys"] for part in parts):
        raise RuntimeError(f"LMCache failed: {parts}")
    return float(sum(part["rounds"] * part["duration_avg_ms"] for part in parts)) / 1000
