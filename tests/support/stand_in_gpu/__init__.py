"""A stand-in GPU, which lets the CUDA code run on torch's CPU build.

Tensors report the device `cuda`, so the CUDA branches, CUDA's autocast rules and autograd all run,
while the CPU does the arithmetic. The stand-in raises where a real GPU would: on mixed devices, on
a generator of the wrong device, and on CUDA in the fork of a process that has used it. It counts
launches and syncs. It says nothing about the speed, the memory or the rounding of real kernels.

A process gets the stand-in if it starts with the variables of `environment()`.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).parent
LIBRARY_VARIABLE = "STAND_IN_GPU_LIBRARY"
SICK_NODES_VARIABLE = "STAND_IN_GPU_SICK_NODES"  # SLURM nodes on which every CUDA call fails


def torch_folder():
    return Path(find_spec("torch").origin).parent


def why_unavailable():
    """Return the reason why this machine cannot have the stand-in, or None if it can."""
    if (torch_folder() / "lib/libtorch_cuda.so").exists():
        return "the stand-in GPU needs torch's CPU build"
    if not (torch_folder() / "lib/libtorch_cpu.so").exists():
        return "the stand-in GPU needs Linux"
    return None if shutil.which("g++") else "the stand-in GPU needs g++"


def environment():
    """Return the variables that give the stand-in to a Python process and to its children."""
    folders = [HERE / "startup", HERE.parents[1], *filter(None, [os.environ.get("PYTHONPATH")])]
    return {"PYTHONPATH": os.pathsep.join(map(str, folders)), LIBRARY_VARIABLE: str(build())}


def build():
    """Compile accelerator.cpp once for each version of it and of torch."""
    source, torch = HERE / "accelerator.cpp", torch_folder()
    key = hashlib.sha256(f"{source.read_text()} {torch} {version('torch')}".encode()).hexdigest()
    library = HERE.parents[2] / f".envs/stand_in_gpu/accelerator-{key[:8]}.so"
    library.parent.mkdir(parents=True, exist_ok=True)
    with library.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            partial = library.with_suffix(".partial")
            compiling = ["g++", "-std=c++20", "-fPIC", "-shared", "-I", torch / "include", source]
            linking = ["-L", torch / "lib", f"-Wl,-rpath,{torch}/lib", "-lc10", "-ltorch_cpu"]
            subprocess.run([*compiling, *linking, "-o", partial], check=True)
            partial.replace(library)
    return library
