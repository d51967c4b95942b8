#!/bin/bash
# Does what a new user does, with the latest commit, on a Debian 12 that has nothing but git: the
# README's two commands. Then installs the .deb on another such system, and runs the main job.
# Usage, as root: fresh-debian.sh EMPTY_FOLDER. It needs debootstrap, the network and 2 GB.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
mkdir -p "$1"
cd "$1"

# inside SYSTEM SCRIPT. The mounts go with the namespace.
inside() {
    # shellcheck disable=SC2016
    unshare --mount sh -ec 'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"
        exec chroot "$0" env -i HOME=/root PATH=/usr/sbin:/usr/bin bash -ec "$1"' "$1" "$2"
}

[[ -d base ]] || debootstrap --variant=minbase --include=git bookworm base >debootstrap.log
cp -a base builder
cp -a base user

git clone --quiet --no-local "$root" builder/tenon
inside builder 'cd /tenon; scripts/example; scripts/test; scripts/package'

cp builder/tenon/build/tenon_*.deb user/
# shellcheck disable=SC2016
inside user '
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends /tenon_*.deb >/dev/null
    tenon print /usr/share/doc/tenon/examples/models/classifier.tn -o model.pb
    tenon opt model.pb -o out.pb --target tensorflow --require-verified
    echo "a = input f64[64,64]; y = MatMul(a, a)" >needs_blas.tn
    tenon run needs_blas.tn --save results.npz
    ls /usr/share/man/man1/tenon.1 /usr/share/bash-completion/completions/tenon'
