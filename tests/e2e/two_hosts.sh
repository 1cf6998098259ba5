#!/bin/bash
# two_hosts.sh PRIVATE COMMAND...
#
# Runs a command on a network of its own that has two more hosts, 10.213.0.2 and 10.213.0.3. Each has its
# own name and sees the folder PRIVATE empty; all other files are shared. mpirun reaches them without ssh.
# Everything lives in new namespaces and ends with the command.
set -eu
PATH=$PATH:/usr/sbin:/sbin

case $1 in
  --enter)  # In place of ssh, and like it passing on no environment.
    exec nsenter --target "$(cat "$TWO_HOSTS/$2")" --net --uts --mount env -i PATH="$PATH" HOME="$HOME" sh -c "${*:3}"
    ;;
  --inside) shift ;;
  *) exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc bash "$0" --inside "$@" ;;
esac

private=$1
shift
TWO_HOSTS=$(mktemp -d)
trap 'rm -r "$TWO_HOSTS"' EXIT
ip link set lo up
ip link add name switch type bridge
ip address add 10.213.0.1/24 dev switch
ip link set switch up

for number in 2 3; do
  unshare --net --uts --mount sh -c "touch '$TWO_HOSTS/ready$number'; exec sleep infinity" &
  echo $! >"$TWO_HOSTS/10.213.0.$number"
  until [ -e "$TWO_HOSTS/ready$number" ]; do sleep 0.01; done
  ip link add name "port$number" type veth peer name eth0 netns $!
  ip link set "port$number" master switch up
  nsenter --target $! --net --uts --mount sh -ec "
    hostname node$number
    mount -t tmpfs private '$private'
    ip link set lo up
    ip address add 10.213.0.$number/24 dev eth0
    ip link set eth0 up"
done

printf '#!/bin/sh\nexec bash "%s" --enter "$@"\n' "$0" >"$TWO_HOSTS/agent"
chmod +x "$TWO_HOSTS/agent"
export TWO_HOSTS OMPI_MCA_plm_rsh_agent=$TWO_HOSTS/agent OMPI_MCA_plm_rsh_no_tree_spawn=1
"$@"
