#!/usr/bin/env bash
# Installs a wheel in a fresh environment outside the checkout, and runs the Python tests on it.
# Usage: wheel.sh WHEEL [FOLDER]. With a folder, as root, it also runs the main job on a Debian 12 that
# debootstrap makes there, with Python and nothing else.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
wheel=$(realpath "$1")
bare=${2:+$(realpath -m "$2")}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

(($(stat -c %s "$wheel") < 20000000)) || { echo "the wheel has 20 MB or more" >&2 && exit 1; }
python3 -m venv venv
venv/bin/pip install --quiet "$wheel" ml_dtypes onnx onnxruntime pytest
package=$(venv/bin/python -c 'import tenon; print(tenon.__path__[0])')
gcc -shared -fPIC -I "$package/include" "$root/examples/pass/max_to_relu.c" -o max_to_relu.so
TENON=$work/venv/bin/tenon TENON_PLUGINS=$work timeout 300 venv/bin/python -B -m pytest -q -p no:cacheprovider "$root/tests/python"

[[ $bare ]] || exit 0
[[ -d $bare ]] || debootstrap --variant=minbase --include=python3 bookworm "$bare" >/dev/null
rm -rf "$bare/opt/tenon"
venv/bin/pip install --quiet --target "$bare/opt/tenon" --python-version 3.11 --only-binary :all: "$wheel"
cp "$root/examples/models/classifier.tn" "$bare/opt/tenon"
chroot "$bare" env -i -C /opt/tenon PATH=/usr/bin sh -ec '
    ! command -v cc
    python3 -m tenon print classifier.tn -o model.pb
    python3 -m tenon opt model.pb -o out.pb --require-verified
    python3 -c "import tenon; assert tenon.verify(\"out.pb\", runtime=[\"tenon\", \"float64\"])"'
