#!/usr/bin/env bash
# Export demonstrations, train an ACT and a Diffusion Policy on them with LeRobot, and sweep both. See README.md.
#
#   LEROBOT_PYTHON=PYTHON examples/lerobot/run.sh DIR [OPTIONS OF THE EXPORT AND THE SWEEPS...]
set -euo pipefail
: "${LEROBOT_PYTHON:?must name the interpreter of an environment with LeRobot}"
here=$(dirname "$0")
out=${1:?name a folder to work in}
shift
task=click_bell

python -m runners.export task=$task out="$out/demonstrations" "$@" episodes=200  # an episodes= of yours is for the sweeps
if [ ! -d "$out/dataset" ]; then
    rm -rf "$out/.unfinished"
    "$LEROBOT_PYTHON" "$here/convert.py" "$out/demonstrations/$task/demo_clean" "$out/.unfinished"
    mv "$out/.unfinished" "$out/dataset"
fi
for model in act diffusion; do
    [ -d "$out/$model" ] || "$LEROBOT_PYTHON" "$here/train.py" $model "$out/dataset" "$out/$model"
done
python -m runners.sweep -m task=$task policy=lerobot policy.checkpoints="$out/act" results_dir="$out/runs" \
    rule=fixed,pace rule.horizon=5,10,20,30,50 "$@"
python -m runners.sweep -m task=$task policy=lerobot policy.checkpoints="$out/diffusion" results_dir="$out/runs" \
    rule=fixed,pace rule.horizon=5,10,20,30 "$@"
