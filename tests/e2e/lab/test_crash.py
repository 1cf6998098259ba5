"""`stoker verify` after a real crash of the file system, and after its device went back in time."""

import pytest

pytestmark = pytest.mark.parametrize("guest", ["6.1"], indirect=True)

SAVES = (
    "whatif checkpointing llama3-8b run --scale 1e-6 -np 2 --params checkpoint.time_between_checkpoints=0.3"
)
SYNCED = "whatif io run --size 1MiB --read-percent 0 --sync --rate 100 --max-depth 4"
# Shuts the file system down without flushing its log.
CRASH = 'perl -e \'open(F, "<", $ARGV[0]) or die; ioctl(F, 0x8004587d, $how = pack("L", 2)) or die $!\''


class Volume:
    """ext4 on a loop device of its own, with a checkpoint run and an io run at work on it."""

    def __init__(self, guest, name):
        self.guest = guest
        self.folder = f"/mnt/{name}"
        self.image = f"/dev/shm/{name}"
        self.results = f"/run/work/{name}"
        self.start = f"""
            loop_on {name} {self.image}
            stoker {SAVES} -ncw 400 -ncr 0 -cf {self.folder} -rd {self.results} >/dev/null 2>&1 & saves=$!
            stoker {SYNCED} --duration 600 -dd {self.folder} -rd {self.results} >/dev/null 2>&1 & synced=$!
            trap 'kill -9 $saves $synced 2>/dev/null || true' EXIT
            await() {{ until eval "$1"; do kill -0 $saves $synced; sleep 0.2; done; }}
            step() {{ await "test -d {self.folder}/llama3-8b/global_epoch1_step$1"; }}
            await "find {self.results} -name '*.blocks' | grep ."
            sleep 1
            step 3
        """
        self.unmount = f"""
            kill -9 $saves $synced 2>/dev/null || true; wait
            device=$(losetup -nO NAME -j {self.image})
            until umount {self.folder}; do sleep 0.2; done
            losetup -d $device
        """
        self.mount = f"mount $(losetup --find --show {self.image}) {self.folder}"

    def verify(self, workload, code):
        run = f"$(dirname $(find {self.results} -path '*/{workload}/*' -name promises))"
        return self.guest.sh(f"stoker verify {run} --json", code)

    def close(self):
        self.guest.sh(f"umount -d {self.folder}; rm {self.image}")


def test_a_crash_of_the_file_system_loses_nothing_that_was_promised(guest):
    volume = Volume(guest, "crash")
    unsynced = f"{volume.folder}/unsynced"
    guest.sh(f"{volume.start}\necho x >{unsynced}; {CRASH} {volume.folder}\n{volume.unmount}\n{volume.mount}")
    guest.sh(f"test ! -s {unsynced}")
    assert volume.verify("checkpointing", 0).metrics["promised"] >= 8
    assert volume.verify("io", 0).metrics["promised"] > 4
    restore = guest.stoker(f"{SAVES} -ncw 0 -ncr 2 --verify -cf", volume.folder, code=(0, 4))
    assert restore.metrics["read_bytes"] > 0
    volume.close()


def test_a_device_that_went_back_has_exactly_the_later_promises_named(guest):
    volume = Volume(guest, "rollback")
    listing = f"cd {volume.folder}; find . -name '*.pt' -printf '%P %s\\n'; cat io/*/*.bin >/run/lab/"
    snapshot = f"""
        kill -STOP $saves $synced; fsfreeze -f {volume.folder}
        cp --sparse=always {volume.image} {volume.image}.earlier
        fsfreeze -u {volume.folder}; kill -CONT $saves $synced
        step $(($(ls {volume.folder}/llama3-8b | grep -c global) + 3))
        kill -9 $saves $synced; wait
        ({listing}later) >/run/lab/later.txt
    """
    back = (
        f"mv {volume.image}.earlier {volume.image}; {volume.mount}; ({listing}earlier) >/run/lab/earlier.txt"
    )
    guest.sh("\n".join([volume.start, snapshot, volume.unmount, back]))

    earlier, later = (
        {
            name: int(size)
            for name, size in map(str.split, (guest.shared / f"{when}.txt").read_text().splitlines())
        }
        for when in ("earlier", "later")
    )
    saves = volume.verify("checkpointing", 1)
    named = {one["path"].removeprefix(volume.folder + "/"): one["kind"] for one in saves.doc["broken"]}
    lost = {
        name: "short" if name in earlier else "missing" for name in later if earlier.get(name) != later[name]
    }
    # The last save may have been under way, and so not promised.
    last = max(later, key=lambda name: int(name.split("step")[1].split("/")[0])).rsplit("/", 1)[0]
    assert named.items() <= lost.items()
    assert {name.rsplit("/", 1)[0] for name in lost.keys() - named.keys()} <= {last}
    assert len(named) >= 8

    old, new = ((guest.shared / when).read_bytes() for when in ("earlier", "later"))
    changed = {at for at in range(0, len(new), 4096) if old[at : at + 4096] != new[at : at + 4096]}
    broken = volume.verify("io", 1).doc["broken"]
    assert {one["kind"] for one in broken} == {"stale"}
    offsets = {one["offset"] for one in broken}
    assert offsets <= changed
    assert len(changed - offsets) <= 4  # under way at the end
    volume.close()
