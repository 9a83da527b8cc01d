# Follows one of the four programs in one file, and runs it: program.py eager|compiled STEPS SIZE..
# It keeps to the protocol in src/peers/external.rs, but leaves its end beside that file for the benchmark to check.
import os
import sys
import time

import numpy as np

folder, (mode, *numbers) = os.path.dirname(__file__), sys.argv[1:]
device = "cuda" if torch.cuda.is_available() else "cpu"
if mode == "compiled":
    globals().update({function.__name__: torch.compile(function) for function in FUSED})
start = torch.from_numpy(np.fromfile(f"{folder}/start", dtype=np.uint8)).view(DTYPE)
print(f"ready: PyTorch {torch.__version__}, {mode}, on {device}", flush=True)
for _ in sys.stdin:
    began = time.perf_counter()
    end = run(start.to(device, copy=True), *map(int, numbers)).cpu()
    seconds = time.perf_counter() - began
    end.numpy().tofile(f"{folder}/end")
    print(seconds, flush=True)
