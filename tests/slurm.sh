#!/bin/bash
# Runs the manual's array recipe on a one-machine Slurm, with one task killed and requeued.
# Usage: tests/slurm.sh path/to/spirv-fuzz
# It needs Debian's slurmctld, slurmd, slurm-client, munge and jq, and two free ports on loopback.
set -euo pipefail

program=$(realpath "${1:?name the spirv-fuzz to test}")
corpus=$(realpath "$(dirname "$0")/../fuzz_corpus")
port=${PORT:-26817}
host=$(hostname -s)
count=60
work=$(mktemp -d)
daemons=()

clean_up() {
    [ ${#daemons[@]} -lt 3 ] || timeout 10 scancel --me || true
    kill "${daemons[@]}" || true
    wait
    rm -rf "$work"
}
trap clean_up EXIT

wait_until() {
    for _ in $(seq 600); do
        eval "$1" && return
        sleep 0.5
    done
    tail -n 20 ./*.log ./*.out >&2
    echo "this never came true: $1" >&2
    exit 1
}

cd "$work"
mkdir state spool shaders bin
ln -s "$program" bin/spirv-fuzz
cp "$corpus"/{crc_bits,collatz_steps}.spv shaders
# Slow enough to be killed on the way, and with one bug.
cat >bin/cc <<'END'
#!/bin/sh
sleep 0.1
! spirv-dis "$1" | grep -q 'OpSelectionMerge.*Flatten' || { echo 'error: bad hint' >&2; exit 1; }
END
chmod +x bin/cc
export PATH=$work/bin:$PATH:/usr/sbin SLURM_CONF=$work/slurm.conf

cat >slurm.conf <<END
ClusterName=trial
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$work/munge.socket,cred_expire=5
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
END
# The daemons bind to the address of the machine's name.
[[ $(getent ahostsv4 "$host") == 127.* ]] || { echo "'$host' is not on loopback" >&2; exit 1; }

mungekey --keyfile munge.key
munged --foreground --force --key-file munge.key --socket "$work/munge.socket" \
    --pid-file munged.pid --seed-file munged.seed 2>munged.log &
daemons+=($!)
wait_until '[ -S munge.socket ]'
slurmctld -D 2>slurmctld.log &
daemons+=($!)
slurmd -D 2>slurmd.log &
daemons+=($!)
wait_until '[ "$(sinfo -h -o %t)" = idle ]'

campaign="spirv-fuzz campaign shaders/ --jobs 1 --count $count --passes adjust-selection-controls"
job=$(sbatch --parsable --array=1-2 --wrap "
    $campaign -o shard-\$SLURM_ARRAY_TASK_ID --shard \$SLURM_ARRAY_TASK_ID/2 -- cc {} || [ \$? = 2 ]")
sbatch --dependency="afterany:$job" --wrap 'spirv-fuzz report shard-* -o bugs || [ $? = 2 ]; echo $? >merged'

tested() { jq '.runs[0].tested.all_below' shard-1/state/campaign.json 2>/dev/null || echo 0; }
wait_until '[ "$(tested)" -gt 0 ]'
scontrol requeue "${job}_1"
echo "task 1 was killed after $(tested) of $((count / 2)) variants"
wait_until '[ -s merged ]'

scontrol show job "${job}_1" | grep -o 'Restarts=1'
[ "$(cat merged)" = 0 ]
jq -e ".variants == $count and [.findings[].title] == [\"rejection: bad hint\"]" bugs/report.json
