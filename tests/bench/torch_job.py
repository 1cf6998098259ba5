"""A PyTorch job for the suite own_job: python torch_job.py make|jpeg|tar FOLDER. Prints its loop's time."""

import io
import json
import random
import sys
import tarfile
import time
from pathlib import Path
from typing import Any

import torch
import webdataset
from PIL import Image

IMAGES, SHARDS, BATCH, WORKERS, STEP_S = 2400, 8, 16, 2, 0.05


def make(folder: Path) -> None:
    chance = random.Random(1)
    (folder / "jpeg").mkdir()
    (folder / "tar").mkdir()
    for number in range(IMAGES):
        side = chance.randrange(160, 240)
        noise = Image.frombytes("RGB", (side, side), chance.randbytes(3 * side * side))
        noise.save(folder / f"jpeg/{number:05}.jpg", quality=90)
    images = sorted((folder / "jpeg").iterdir())
    for shard in range(SHARDS):
        with tarfile.open(folder / f"tar/{shard}.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
            for image in images[shard::SHARDS]:
                archive.add(image, image.name)


def decode(source: Any) -> Any:
    with Image.open(source) as image:
        return torch.frombuffer(bytearray(image.resize((32, 32), 0).tobytes()), dtype=torch.uint8)


class Images:
    def __init__(self, folder: Path) -> None:
        self.paths = sorted(folder.iterdir())

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Any:
        return decode(self.paths[index])


def train(kind: str, folder: Path) -> None:
    torch.set_num_threads(1)
    if kind == "jpeg":
        dataset = Images(folder)
    else:
        shards = webdataset.WebDataset([str(path) for path in sorted(folder.iterdir())], shardshuffle=False)
        dataset = shards.map(lambda sample: decode(io.BytesIO(sample["jpg"])))
    loader = torch.utils.data.DataLoader(dataset, BATCH, shuffle=kind == "jpeg", num_workers=WORKERS)
    began = time.monotonic()
    for _ in loader:
        time.sleep(STEP_S)
    print(json.dumps({"loop_s": time.monotonic() - began}))


if __name__ == "__main__":
    if sys.argv[1] == "make":
        make(Path(sys.argv[2]))
    else:
        train(sys.argv[1], Path(sys.argv[2]) / sys.argv[1])
