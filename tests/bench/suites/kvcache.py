"""Option 1 of the KV cache against fio, and its memory at full size."""

from harness import GIB, MIB, Bench, Figures, Target

# At full size the objects of 200 workers take 120 GiB; at this scale they take 2.4.
SCALE = 0.02
OBJECT_BYTES = round(622 * SCALE) * MIB
WRITERS, READERS = 16, 184
FILES_A_WRITER, READS_A_READER = 17, 7  # 4.7 bytes read for each one written

OPTION_1 = "whatif kvcache run --option 1 --trials 1 --cache-dir"


def stoker_mix(bench: Bench) -> Figures:
    seconds = 10
    with bench.folder() as folder:
        run = bench.stoker(OPTION_1, folder, "--scale", SCALE, "--duration", seconds)
    option = run.json["metrics"]["options"]["1"]
    # fio finishes every file, so the part of an object that had moved at the end counts here.
    moved = sum(part[key] for part in (option, option["unfinished"]) for key in ("read_bytes", "write_bytes"))
    return {"GiB/s": moved / seconds / GIB}


def fio_mix(bench: Bench) -> Figures:
    """Writers create and sync new files while readers drop and reread theirs, in option 1's proportion."""
    with bench.folder() as folder:
        shared = [f"--directory={folder}", "--thread", "--bs=1m", f"--filesize={OBJECT_BYTES}"]
        readers = ["--name=old", f"--numjobs={READERS}", "--ioengine=psync"]
        bench.fio(*shared, *readers, "--rw=write", "--refill_buffers", "--end_fsync=1")
        run = bench.fio(
            *shared,
            *readers,
            *f"--rw=read --invalidate=1 --loops={READS_A_READER}".split(),
            *f"--name=new --numjobs={WRITERS} --ioengine=psync --rw=write --refill_buffers".split(),
            *f"--nrfiles={FILES_A_WRITER} --openfiles=1 --file_service_type=sequential".split(),
            *["--create_on_open=1", "--fallocate=none", "--fsync_on_close=1"],
        )
    job = run.json["jobs"][0]
    seconds = max(job[way]["runtime"] for way in ("read", "write")) / 1000
    return {"GiB/s": (job["read"]["io_bytes"] + job["write"]["io_bytes"]) / seconds / GIB}


def full_size_memory(bench: Bench) -> Figures:
    with bench.folder() as folder:
        run = bench.stoker(OPTION_1, folder, "--duration", 20, "--storage-capacity-gb", 9)
    return {"peak GiB": run.peak_memory_bytes / GIB}


def run(bench: Bench) -> None:
    bench.compare(
        f"KV cache option 1 at scale {SCALE}, buffered, against fio",
        lambda: stoker_mix(bench),
        lambda: fio_mix(bench),
        {"GiB/s": Target(at_least=0.9)},
    )
    bench.report(
        "KV cache option 1 at full size, buffered",
        lambda: full_size_memory(bench),
        {"peak GiB": Target(at_most=1)},
    )
