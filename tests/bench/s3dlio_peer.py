"""Moves objects with s3dlio as the reference does, and prints the time and CPU of the transfer alone."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import s3dlio

PART = 32 << 20
READ = 128 << 20
WINDOW = 256


def put_small(uris: list[str], data: bytes, streams: int) -> int:
    for first in range(0, len(uris), WINDOW):
        s3dlio.put_many([(uri, data) for uri in uris[first : first + WINDOW]], max_in_flight=streams)
    return len(uris) * len(data)


def get_small(uris: list[str], streams: int) -> int:
    windows = (uris[first : first + WINDOW] for first in range(0, len(uris), WINDOW))
    return sum(len(body) for some in windows for _, body in s3dlio.get_many(some, max_in_flight=streams))


def put_large(uri: str, data: bytes, size: int, streams: int) -> int:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    writer = s3dlio.MultipartUploadWriter(bucket, key, part_size=PART, max_in_flight=streams)
    for _ in range(size // PART):
        writer.write(data)
    writer.close()
    return size


def get_large(uri: str, size: int, streams: int) -> int:
    def read_block(start: int) -> int:
        end = start + size // streams
        return sum(len(s3dlio.get_range(uri, at, min(READ, end - at))) for at in range(start, end, READ))

    with ThreadPoolExecutor(streams) as pool:
        return sum(pool.map(read_block, range(0, size, size // streams)))


def main() -> None:
    action, size, streams = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    with open(sys.argv[4]) as listing:
        uris = listing.read().splitlines()
    data = os.urandom(min(size, PART))
    s3dlio.exists(uris[0])  # Starts its runtime before the clock does.
    transfers = {
        "put-small": lambda: put_small(uris, data, streams),
        "get-small": lambda: get_small(uris, streams),
        "put-large": lambda: put_large(uris[0], data, size, streams),
        "get-large": lambda: get_large(uris[0], size, streams),
    }
    started, cpu_started = time.monotonic(), time.process_time()
    moved = transfers[action]()
    spent = {"seconds": time.monotonic() - started, "cpu_s": time.process_time() - cpu_started}
    print(json.dumps({"bytes": moved, **spent}))


if __name__ == "__main__":
    main()
