# shellcheck shell=bash
# Sets $here, and lets the programs of this folder find their libraries. NVIDIA's come from where
# LD_LIBRARY_PATH says, or else from Python's packages, the toolkit or the system, in that order.
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

libraries=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
while read -r packages; do
  for folder in "$packages"/nvidia/{cudnn,cu13}/lib; do
    [[ ! -d $folder ]] || libraries+=:$folder
  done
done < <(python3 -c 'import sys; print(*sys.path, sep="\n")' 2>/dev/null || true)
libraries+=:${CUDA_HOME:-/usr/local/cuda}/lib64

packed() {
  LD_LIBRARY_PATH=$libraries "$@"
}
