#!/usr/bin/env bash
# Runs a command beside a one-node Slurm with stand-in GPUs. `make test-cluster` calls it as root in new network,
# mount and process namespaces, so the cluster is reachable from nowhere else and ends with this script.
set -euo pipefail
[ $$ = 1 ] || { echo "run this through 'make test-cluster'" >&2; exit 1; }

state=$(mktemp -d)
chmod 755 "$state"
mkdir "$state"/{etc,saved,spool}
trap 'scancel --user root || true; rm -rf "$state"' EXIT

ip link set lo up
ip address add 127.0.0.2/8 dev lo  # getaddrinfo resolves nothing until there is a second address
for i in 0 1 2 3; do mknod "$state/gpu$i" c 1 3; done
node=$(hostname -s)

cat > "$state/etc/slurm.conf" <<CONF
ClusterName=semaug
SlurmctldHost=$node(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
# A requeued job waits until its credential has expired.
AuthInfo=socket=$state/munge.socket,cred_expire=10
StateSaveLocation=$state/saved
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=2
MinJobAge=3600
ReturnToService=2
GresTypes=gpu
NodeName=$node NodeAddr=127.0.0.1 CPUs=32 RealMemory=128000 Gres=gpu:4
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=held Nodes=ALL MaxTime=INFINITE State=DOWN
CONF
echo "Name=gpu File=$state/gpu[0-3]" > "$state/etc/gres.conf"
mount --bind "$state/etc" /etc/slurm  # job steps do not inherit SLURM_CONF

mungekey --create --keyfile "$state/munge.key"
munged --key-file "$state/munge.key" --socket "$state/munge.socket" --pid-file "$state/munged.pid" \
  --log-file "$state/munged.log" --seed-file "$state/munge.seed"
slurmctld
slurmd
for _ in $(seq 60); do
  if [ "$(sinfo --noheader --partition main --format %t)" = idle ]; then "$@"; exit; fi
  sleep 1
done
cat "$state"/slurm*.log >&2
exit 1
