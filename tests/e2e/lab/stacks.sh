# shellcheck shell=bash
# Storage stacks in the lab's guest. `stack_NAME` builds one and mounts it at /mnt/NAME. Each has drives of its
# own, which guest.py lists, so all can stand at once. Every server listens on the guest's loopback.

# drive SERIAL: waits for the namespace with that serial number, and prints its node.
drive() {
  local file serial
  for _ in {1..600}; do
    for file in /sys/block/nvme*/device/serial; do
      [[ $file =~ /(nvme[0-9]+n[0-9]+)/ ]] || continue
      read -r serial <"$file" || continue
      [[ $serial == "$1" && -b /dev/${BASH_REMATCH[1]} ]] && echo "/dev/${BASH_REMATCH[1]}" && return
    done
    sleep 0.1
  done
  echo "no drive has the serial number $1" >&2
  return 1
}

# ext4 NAME DEVICE. Nothing is left to be initialised in the background, where it would be counted.
ext4() {
  mkfs.ext4 -qF -b 4096 -N 4096 -J size=4 -E nodiscard,lazy_itable_init=0,lazy_journal_init=0 "$2"
  mkdir "/mnt/$1"
  mount -t ext4 "$2" "/mnt/$1"
}

# linear NAME DEVICE...: joins the devices as LVM would, at /dev/mapper/NAME.
linear() {
  local at=0 device sectors
  modprobe dm-mod
  for device in "${@:2}"; do
    sectors=$(blockdev --getsz "$device")
    echo "$at $sectors linear $device 0"
    ((at += sectors))
  done | dmsetup --noudevsync create "$1"
  dmsetup mknodes
}

# first_partition DEVICE: makes one of 256 MiB, and prints its node.
first_partition() {
  addpart "$1" 1 2048 $((256 * 2048))
  echo "$1p1"
}

# watching FILE[:START]... -- COMMAND...: runs the command. Meanwhile, each time that the first line of one of
# the files (that has the START) changes, /run/changes gets the time and those lines. It starts no process for
# that, which would take too long here.
watching() {
  local files=() file start line now last='' nap command
  while [[ $1 != -- ]]; do files+=("$1") && shift; done
  exec {nap}<> <(:)
  "${@:2}" &
  command=$!
  while [[ -d /proc/$command ]]; do
    now=
    for file in "${files[@]}"; do
      start=${file#"${file%:*}"}
      while read -r line && [[ $line != "${start#:}"* ]]; do :; done <"${file%:*}" || true
      now+=" $line"
    done
    [[ $now == "$last" ]] || echo "$EPOCHREALTIME$now" >&3
    last=$now
    read -rt 0.03 -u "$nap" || true
  done 3>/run/changes
  wait "$command"
}

nvmet=/sys/kernel/config/nvmet

# ana PORT STATE: optimized, non-optimized or inaccessible. The pair's ports are 1 and 2.
ana() { echo "$2" >"$nvmet/ports/$1/ana_groups/1/ana_state"; }

# port_down PORT, port_up PORT: a port of the pair stops or starts listening. Each waits for the host to notice.
port_down() {
  rm "$nvmet/ports/$1/subsystems/nqn.2026-01.test:pair"
  until grep -qs connecting /sys/class/nvme/*/state; do sleep 0.1; done
}
port_up() {
  ln -sf "$nvmet/subsystems/nqn.2026-01.test:pair" "$nvmet/ports/$1/subsystems/"
  while grep -qsv live /sys/class/nvme/*/state; do sleep 0.1; done
}

# pair_paths PATTERN: those files of each of the host's controllers of the pair.
pair_paths() {
  local file
  for file in $(grep -l 'test:pair$' /sys/class/nvme/*/subsysnqn); do compgen -G "${file%/*}/$1"; done
}

# ha_pair NAME PORT PORT: serves the drive NAME through two NVMe-oF/TCP ports, the first optimized, and connects
# to both. The namespace's serial number is NAME-target.
ha_pair() {
  local nqn=nqn.2026-01.test:$1 port
  local subsystem=$nvmet/subsystems/$nqn
  modprobe -a configfs nvmet-tcp nvme-tcp
  [[ -d $nvmet ]] || mount -t configfs none /sys/kernel/config
  mkdir "$subsystem" "$subsystem/namespaces/1"
  echo 1 >"$subsystem/attr_allow_any_host"
  echo "$1-target" >"$subsystem/attr_serial"
  drive "$1" | tr -d '\n' >"$subsystem/namespaces/1/device_path"
  echo 1 >"$subsystem/namespaces/1/enable"
  for port in "$2" "$3"; do
    mkdir "$nvmet/ports/$port"
    echo tcp >"$nvmet/ports/$port/addr_trtype"
    echo ipv4 >"$nvmet/ports/$port/addr_adrfam"
    echo 127.0.0.1 >"$nvmet/ports/$port/addr_traddr"
    echo $((4419 + port)) >"$nvmet/ports/$port/addr_trsvcid"
    ln -s "$subsystem" "$nvmet/ports/$port/subsystems/"
    [[ $port == "$2" ]] || ana "$port" non-optimized
    echo "transport=tcp,traddr=127.0.0.1,trsvcid=$((4419 + port)),nqn=$nqn,reconnect_delay=1" >/dev/nvme-fabrics
  done
}

stack_nvme() { ext4 nvme "$(drive nvme)"; }

stack_nvme_4k() {
  mkfs.xfs -qfK "$(drive nvme_4k)"
  mkdir /mnt/nvme_4k
  mount -t xfs "$(drive nvme_4k)" /mnt/nvme_4k
}

stack_dual_port() { ext4 dual_port "$(drive dual_port)"; }

stack_no_iostats() {
  local node
  node=$(drive no_iostats)
  echo 0 >"/sys/block/${node#/dev/}/queue/iostats"
  ext4 no_iostats "$node"
}

stack_pair() {
  ha_pair pair 1 2
  ext4 pair "$(drive pair-target)"
}

stack_partition() {
  ha_pair partition 3 4
  ext4 partition "$(first_partition "$(drive partition-target)")"
}

stack_raid5() {
  modprobe raid456
  MDADM_NO_UDEV=1 mdadm -qC /dev/md0 --run --assume-clean -l 5 -c 64 -n 3 \
    "$(drive raid5-0)" "$(drive raid5-1)" "$(drive raid5-2)"
  ext4 raid5 /dev/md0
}

# Small and throttled, so that a rebuild takes about three seconds.
stack_mirror() {
  modprobe raid1
  MDADM_NO_UDEV=1 mdadm -qC /dev/md1 --run --assume-clean -l 1 -n 2 --size 48M "$(drive mirror-0)" "$(drive mirror-1)"
  echo 12000 | tee /sys/block/md1/md/sync_speed_{min,max} >/dev/null
  ext4 mirror /dev/md1
}

stack_dm() {
  linear volume "$(first_partition "$(drive dm)")"
  ext4 dm /dev/mapper/volume
}

stack_luks() {
  modprobe -a dm-crypt xts
  mkdir -p /run/cryptsetup
  echo lab >/run/luks.key
  cryptsetup -q luksFormat --type luks1 --pbkdf-force-iterations 1000 "$(drive luks)" /run/luks.key
  DM_DISABLE_UDEV=1 cryptsetup open --key-file /run/luks.key "$(drive luks)" secret
  ext4 luks /dev/mapper/secret
}

stack_btrfs() {
  modprobe btrfs
  mkfs.btrfs -qfK -d raid0 "$(drive btrfs-0)" "$(drive btrfs-1)" >/dev/null
  mkdir /mnt/btrfs
  mount -t btrfs -o "device=$(drive btrfs-1)" "$(drive btrfs-0)" /mnt/btrfs
}

stack_nfs() {
  ext4 nfs-export "$(drive nfs)"
  modprobe -a nfsd nfsv4
  mount -t nfsd nfsd /proc/fs/nfsd
  mount -t tmpfs state /var/lib
  mkdir -p /var/lib/nfs/v4recovery /mnt/nfs
  touch /var/lib/nfs/{etab,rmtab}
  exportfs -i -o rw,no_root_squash,insecure,no_subtree_check,fsid=0 127.0.0.1:/mnt/nfs-export
  rpc.mountd -N 3
  rpc.nfsd -N 3 -H 127.0.0.1 -G 10 -L 10 8
  echo Y >/proc/fs/nfsd/v4_end_grace || true
  busybox mount -t nfs4 -o vers=4.2,addr=127.0.0.1,clientaddr=127.0.0.1,nconnect=2 127.0.0.1:/ /mnt/nfs
}

# loop_on NAME FILE [LOSETUP OPTION]
loop_on() {
  modprobe loop
  truncate -s 128M "$2"
  ext4 "$1" "$(losetup --find --show "${@:3}" "$2")"
}

stack_loop_on_tmpfs() { loop_on loop_on_tmpfs /dev/shm/image; }

stack_loop_cached() {
  ext4 loop_cached-host "$(drive loop_cached)"
  loop_on loop_cached /mnt/loop_cached-host/image
}

stack_loop_direct() {
  ext4 loop_direct-host "$(drive loop_direct)"
  loop_on loop_direct /mnt/loop_direct-host/image --direct-io=on
}

stack_dm_on_ram() {
  modprobe brd rd_nr=2 rd_size=65536
  linear ram /dev/ram0 /dev/ram1
  ext4 dm_on_ram /dev/mapper/ram
}

# The host's folder: nothing in the guest counts its traffic.
stack_opaque() {
  mkdir /run/lab/opaque /mnt/opaque
  mount --bind /run/lab/opaque /mnt/opaque
}
