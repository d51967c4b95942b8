#!/bin/bash
# Finding a runtime, and one that crashes, hangs or refuses. Usage: workers.sh TENON PLUGINS
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"
unset TENON_ONNXRUNTIME_LIBRARY TENON_TENSORFLOW_LIBRARY VIRTUAL_ENV CONDA_PREFIX
library=$2/faulty_runtime.so

printf 'onnx 17\na = Neg(f32[1,2]); y = Abs(a); output y' >m.tn
printf 'tensorflow\nx = Placeholder(dtype=f32, shape=[2]); y = Neg(x)' >graphdef.tn

faulty() {
    FAULT=$1 run "${@:2}" --runtime-library "$library"
}

has_ended() {
    for _ in {1..100}; do
        grep -qs '^State:.[^Z]' "/proc/$(cat worker.pid)/status" || return 0
        sleep 0.1
    done
    fail "the worker is still there"
}

# Between two runtimes it is the finding, on either side.
for stage in load run; do
    for runtimes in tenon,onnxruntime onnxruntime=optimised,tenon; do
        faulty "crash-$stage" 1 verify m.tn --runtime $runtimes
        says 'failed: with onnxruntime' 'ONNX Runtime crashed (Segmentation fault)'
    done
    faulty "hang-$stage" 1 verify m.tn --runtime tenon,onnxruntime --runtime-timeout 0.1
    says 'no answer within the time limit of 0.1 s'
    has_ended
done
faulty assert-run 1 verify m.tn --runtime tenon,onnxruntime
says 'crashed (Aborted), after: Check failed: ?[31mrank < 4'
never_says 'much else'
faulty exit-run 1 verify m.tn --runtime tenon,onnxruntime --json
says '"verdict": "failed"' '"onnxruntime 1.99.0"' 'ended its process with status 7'
faulty refuse-load 1 verify m.tn --runtime onnxruntime,tenon
says 'ONNX Runtime refuses it: no such op'
faulty refuse-run 1 verify m.tn --runtime tenon,onnxruntime
says 'the second model does not run' 'no such op'
printf 'onnx 17\ny = Unheard(f32[1,2]); output y' >unknown.tn
faulty refuse-load 1 verify unknown.tn --runtime tenon,onnxruntime
says 'refuses it'

# Under one runtime, what it does to the original is no fault of the result.
faulty crash-run 0 opt m.tn -o out.tn --runtime onnxruntime
says 'unverified: the first model: ONNX Runtime crashed'
faulty refuse-load 3 verify m.tn m.tn --runtime onnxruntime
faulty crash-run 2 run m.tn --runtime onnxruntime
says 'crashed'

# A worker that hangs does not outlive tenon, however that ends.
rm worker.pid
FAULT=hang-run "$tenon" run m.tn --runtime onnxruntime --runtime-library "$library" &
until [[ -s worker.pid ]] || ! kill -0 $!; do sleep 0.02; done
disown
kill -KILL $!
has_ended

# Where the library is looked for.
capi='my [env]/lib/python3.12/site-packages/onnxruntime/capi'
mkdir -p "$capi" empty
cp "$library" "$capi/libonnxruntime.so.1.99.0"
cp "$library" here.so
export FAULT=refuse-load
for place in 'my [env]' "$capi" "$capi/.." here.so; do
    run 2 run m.tn --runtime onnxruntime --runtime-library "$place"
    says 'no such op'
done
VIRTUAL_ENV="$PWD/my [env]" run 2 run m.tn --runtime onnxruntime
says 'no such op'
TENON_ONNXRUNTIME_LIBRARY=here.so run 2 run m.tn --runtime 'onnxruntime = optimized'
says 'no such op'

run 2 run m.tn --runtime onnxruntime --runtime-library absent.so
says 'absent.so: cannot open it'
run 2 run m.tn --runtime onnxruntime --runtime-library empty
says 'the folder has no library of ONNX Runtime'
run 3 opt m.tn -o never.tn --runtime onnxruntime --runtime-library m.tn
[[ ! -e never.tn ]] || fail "it wrote a model"
run 3 run graphdef.tn --runtime tensorflow --runtime-library here.so
says 'TensorFlow: the library has no function TF_Version'
run 2 run graphdef.tn --runtime onnxruntime
says "does not read models of this format; 'tensorflow' does"
run 2 run m.tn --runtime ort
says "no runtime is called 'ort'"
run 2 run m.tn --runtime onnxruntime=fast
run 2 run m.tn --runtime float64=optimised
run 2 run m.tn --runtime tenon,float64
run 2 verify m.tn --runtime tenon,float64,tenon
run 2 verify m.tn --runtime tenon,
run 2 verify m.tn --runtime float64
run 2 run m.tn --runtime-library here.so
run 2 run m.tn --runtime onnxruntime --runtime-timeout 0
run 2 run m.tn --runtime float64 --profile
