"""A small training job for the tests of capture: python traced_job.py FOLDER [STEP_S]"""

import contextlib
import multiprocessing
import os
import sys
import threading
import time
from pathlib import Path

FILES, SIZE, BATCH, WORKERS = 96, 50_000, 4, 2


def make_data(folder):
    (folder / "images").mkdir(parents=True)
    (folder / "checkpoints").mkdir()
    for number in range(FILES):
        (folder / f"images/patient-{number}.jpg").write_bytes(b"secret" + bytes(SIZE - 6))
    return folder


def load(paths, batches, room):
    for at in range(0, len(paths), BATCH):
        room.acquire()
        for path in paths[at : at + BATCH]:
            with open(path, "rb", buffering=0) as file:
                file.read(4096)
                file.read(1 << 20)
            time.sleep(0.002)
        batches.put(at)


def save(folder):
    (folder / "draft").mkdir()
    with open(folder / "draft/weights.pt", "wb", buffering=0) as file:
        writers = [
            threading.Thread(target=os.pwrite, args=(file.fileno(), bytes(1 << 20), n << 20)) for n in (0, 1)
        ]
        for writer in writers:
            writer.start()
        for writer in writers:
            writer.join()
        os.fsync(file.fileno())
    (folder / "draft").rename(folder / "saved")
    (folder / "saved/weights.pt").unlink()
    (folder / "saved").rmdir()


def train(folder, step_s):
    with contextlib.suppress(FileNotFoundError):
        open(folder / "resume.pt").close()
    paths = sorted((folder / "images").iterdir())
    channels = [(multiprocessing.SimpleQueue(), multiprocessing.Semaphore(2)) for _ in range(WORKERS)]
    for number, channel in enumerate(channels):
        multiprocessing.Process(target=load, args=(paths[number::WORKERS], *channel)).start()
    for step in range(len(paths) // BATCH):
        batches, room = channels[step % WORKERS]
        batches.get()
        room.release()
        time.sleep(step_s)
    save(folder / "checkpoints")


if __name__ == "__main__":
    train(Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 0)
