"""Times PyTorch's ResNet-50 on the GPU as gpu-check times tenon's.

The input starts on the host and the output ends there. cuDNN chooses its algorithms by timing them.
"""

import statistics
import time

import torch
import torchvision

RUNS = 50
WARM_UP = 5


def median_ms(batch: int, tf32: bool) -> float:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = tf32
    torch.backends.cuda.matmul.allow_tf32 = tf32
    model = torchvision.models.resnet50().eval().cuda()
    images = torch.rand(batch, 3, 224, 224)
    times = []
    with torch.inference_mode():
        for _ in range(WARM_UP + RUNS):
            start = time.perf_counter()
            model(images.cuda()).cpu()
            times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[WARM_UP:])


def main() -> None:
    for batch, tf32 in ((1, False), (32, False), (32, True)):
        math = "TF32" if tf32 else "float32"
        print(f"PyTorch {torch.__version__}, batch {batch:2}, {math:7} {median_ms(batch, tf32):7.3f} ms")


if __name__ == "__main__":
    main()
