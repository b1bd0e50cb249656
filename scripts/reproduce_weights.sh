#!/usr/bin/env bash
# Train both stages of vocal_tract from nothing, on simulated scans alone.
# Run it again after an interruption: it resumes.
set -euo pipefail
[[ $# == 1 ]] || { echo "usage: reproduce_weights.sh RUN" >&2; exit 2; }
bundle=$(cd "$(dirname "$0")/../bundles/vocal_tract" && pwd)

python -m monai.bundle run training --config_file "$bundle/configs/train.yaml" \
    --bundle_root "$bundle" --output_dir "$1" --simulated_scans 30000 --epochs 120 --val_interval 10
echo "To ship them, copy $1/models/*.pt to $bundle/models/, and run build_engine.py."
