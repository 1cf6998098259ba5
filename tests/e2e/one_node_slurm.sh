#!/bin/bash
# one_node_slurm.sh COMMAND...
#
# Runs a command beside a Slurm of one node with four processors. Everything lives in new namespaces and ends
# with the command.
set -eu
PATH=$PATH:/usr/sbin:/sbin

if [ "$1" != --inside ]; then
  exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc bash "$0" --inside "$@"
fi
shift

state=$(mktemp -d)
# The daemons may still be removing files of their own.
trap 'rm -rf "$state" || true' EXIT
hostname localhost
ip link set lo up
# Without an address beside loopback, Slurm cannot resolve even localhost.
ip link add name switch type bridge
ip address add 10.213.0.1/24 dev switch
ip link set switch up

export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmUser=root
StateSaveLocation=$state
SlurmdSpoolDir=$state
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
MailProg=/bin/true
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=localhost Default=YES State=UP
END
# The plug-in for version 2 would ask systemd for a scope; this one stays unused.
echo CgroupPlugin=cgroup/v1 >"$state/cgroup.conf"

slurmctld -D >/dev/null 2>&1 &
slurmd -D >/dev/null 2>&1 &
until [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]; do
  [ $SECONDS -lt 120 ] || { echo "Slurm did not start" >&2; exit 125; }
  sleep 0.1
done
"$@"
