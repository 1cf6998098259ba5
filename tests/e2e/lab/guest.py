"""A guest of the lab: Debian's kernel under QEMU, which runs commands on request.

It sees this machine's files read-only and has no network card. Its processor is emulated, so judge counts and
verdicts there, never speed.
"""

import select
import shlex
import shutil
import subprocess
from pathlib import Path

from conftest import BINARY, Run

HERE = Path(__file__).parent
# Together these make a run three times as fast. QEMU stops every processor for a 16-byte compare-and-swap,
# translates a program again at each new address, and is slow to read any clock but the TSC.
QUICK_CPU = "Westmere,-cx16"
QUICK_KERNEL = "norandmaps tsc=reliable mitigations=off init_on_alloc=0"
DRIVE_BYTES = 512 << 20
# By serial number. stacks.sh finds them with `drive SERIAL`.
DRIVES = (
    *("nvme", "nvme_4k", "dual_port", "no_iostats", "pair", "partition", "dm", "luks", "nfs"),
    *("raid5-0", "raid5-1", "raid5-2", "btrfs-0", "btrfs-1", "loop_cached", "loop_direct"),
    *("mirror-0", "mirror-1"),
)


def drive_arguments(serial, image):
    with image.open("wb") as file:
        file.truncate(DRIVE_BYTES)
    sector = 4096 if serial == "nvme_4k" else 512
    media = f"drive={serial},logical_block_size={sector},physical_block_size={sector}"
    controller = f"nvme,serial={serial},max_ioqpairs=2"
    devices = [f"{controller},{media}"]
    if serial == "dual_port":
        ports = [f"{controller},subsys=shared"] * 2
        devices = ["nvme-subsys,id=shared,nqn=dual_port", *ports, f"nvme-ns,{media},shared=on"]
    drive = ["-drive", f"file={image},format=raw,if=none,id={serial},cache=unsafe"]
    return drive + [word for device in devices for word in ("-device", device)]


class Guest:
    """guest.sh("ana 1 inaccessible"); guest.stoker("doctor", guest.stack("pair")).doc"""

    def __init__(self, lab, series, folder):
        self.series = series
        self.shared = folder / "shared"
        self.log = folder / "kernel.log"
        self.built = set()
        self.shared.mkdir()
        for name in ("serve", "stacks.sh"):
            shutil.copy(HERE / name, self.shared)
        shutil.copy(BINARY, self.shared / "stoker")
        kernel = lab / series
        options = f"console=ttyS0 panic=-1 loglevel=5 {QUICK_KERNEL} kernel={kernel} tools={lab / 'tools'}"
        self.qemu = subprocess.Popen(
            [
                *("qemu-system-x86_64", "-accel", "tcg", "-cpu", QUICK_CPU, "-machine", "q35", "-smp", "2"),
                *("-m", "1024", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"),
                *("-kernel", kernel / "vmlinuz", "-initrd", kernel / "initrd", "-append", options),
                *("-serial", f"file:{self.log}", "-serial", "stdio"),
                *("-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"),
                *("-virtfs", f"local,path={self.shared},mount_tag=shared,security_model=none"),
                *(word for serial in DRIVES for word in drive_arguments(serial, folder / f"{serial}.img")),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.answer("the boot")

    def answer(self, what, seconds=400):
        ready, _, _ = select.select([self.qemu.stdout], [], [], seconds)
        line = self.qemu.stdout.readline() if ready else b""
        if not line:
            self.close()
            raise RuntimeError(f"no answer to {what}:\n{self.log.read_text(errors='replace')[-4000:]}")
        return int(line)

    def sh(self, script, code=0):
        """Runs bash as root, with the functions of stacks.sh. `code` is as for the `stoker` fixture."""
        (self.shared / "command").write_text(script)
        self.qemu.stdin.write(b"\n")
        status = self.answer(script)
        run = Run(status, *((self.shared / name).read_text(errors="replace") for name in ("out", "err")))
        expected = code if isinstance(code, tuple) else (code,)
        assert code is None or status in expected, f"{script}: {status}\n{run.err}\n{run.out}"
        return run

    @staticmethod
    def command(words, *more, text=False):
        return shlex.join(["stoker", *words.split(), *map(str, more), *([] if text else ["--json"])])

    def stoker(self, words, *more, code=0, text=False):
        return self.sh(self.command(words, *more, text=text), code)

    def side_by_side(self, scripts):
        """Runs independent scripts, two at a time. Gives a Run for each key of `scripts`."""
        jobs = self.shared / "jobs"
        shutil.rmtree(jobs, ignore_errors=True)
        jobs.mkdir()
        for key, script in scripts.items():
            (jobs / key).write_text(script)
        job = "bash -e $0 >$0.out 2>$0.err; echo $? >$0.code"
        self.sh(f"printf '%s\\n' /run/lab/jobs/* | xargs -n1 -P2 sh -c '{job}'")

        def text(key, kind):
            return (jobs / f"{key}.{kind}").read_text(errors="replace")

        return {key: Run(int(text(key, "code")), text(key, "out"), text(key, "err")) for key in scripts}

    def stack(self, name):
        """The mount point of one of stacks.sh's stacks, which is built when first asked for."""
        if name not in self.built:
            self.sh(f"stack_{name}")
            self.built.add(name)
        return f"/mnt/{name}"

    def close(self):
        self.qemu.kill()
        self.qemu.communicate()
