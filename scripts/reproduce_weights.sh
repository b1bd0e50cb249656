#!/usr/bin/env bash
# Train the vocal_tract weights from nothing. Run it again after an interruption: it resumes.
#
#   scripts/reproduce_weights.sh OUTLINES MASKS RUNS
#
# OUTLINES and MASKS are the folders that prepare_usc_timit.py reads. RUNS receives three bundles:
#   simulated   sees no real scan, and splits the outlines into articulators
#   held_out    goes on from it with six speakers, so that F4 and M4 can be scored
#   shipped     the same, with all eight
set -euo pipefail
usage="usage: reproduce_weights.sh OUTLINES MASKS RUNS"
outlines=${1:?$usage} masks=${2:?$usage} runs=${3:?$usage}
root=$(cd "$(dirname "$0")/.." && pwd)
bundle=$root/bundles/vocal_tract

train() {
    python -m monai.bundle run training --config_file "$bundle/configs/train.yaml" \
        --bundle_root "$bundle" --output_dir "$runs/$1" "${@:2}"
}

train_on_outlines() {
    train "$1" --initial_weights "$runs/simulated/models/model.pt" --dataset_dir "$runs/usc-timit" \
        --simulated_scans 16000 --traced_share 0.45 --validation_speakers "[]" \
        --epochs 12 --learning_rate 0.002 --val_interval 12 "${@:2}"
}

train simulated --simulated_scans 24000 --epochs 80 --learning_rate 0.005 --val_interval 10
python "$root/scripts/prepare_usc_timit.py" "$outlines" --masks "$masks" -o "$runs/usc-timit" \
    --bundle "$runs/simulated"
train_on_outlines held_out --left_out_speakers "[F4,M4]"
train_on_outlines shipped
echo "To ship them, copy $runs/shipped/models/model.pt to $bundle/models/, and run build_engine.py."
