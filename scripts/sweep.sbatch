#!/usr/bin/env bash
# UNTRIED: this has never run under Slurm. It starts Ray on the job's nodes and runs a sweep there.
#
#   sbatch --nodes=8 scripts/sweep.sbatch experiment=main_table setup=paper robotwin.root=DIR policy.checkpoints=DIR
#
# Submit it from an environment that has pace-bench and that every node can see. A requeued job resumes.
#SBATCH --job-name=pace-bench
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=24:00:00
#SBATCH --requeue
set -euo pipefail

RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
head=$(hostname)
address=$head:${RAY_PORT:-6379}

srun --nodes=1 --ntasks=1 --nodelist="$SLURMD_NODENAME" --overlap \
    ray start --head --port="${address#*:}" --include-dashboard=false --disable-usage-stats --block &
others=$((SLURM_JOB_NUM_NODES - 1))
if ((others)); then
    sleep 20
    srun --nodes=$others --ntasks=$others --exclude="$SLURMD_NODENAME" --overlap \
        ray start --address="$address" --disable-usage-stats --block &
fi

# The sweep sizes itself to the nodes that it finds, so wait for all of them.
joined="import ray, sys; ray.init('$address'); sys.exit(len(ray.nodes()) < $SLURM_JOB_NUM_NODES)"
for _ in $(seq 60); do python -c "$joined" 2>/dev/null && break || sleep 5; done

# Slurm ends the Ray steps when this script does.
python -m runners.sweep "cluster.address=$address" "$@"
