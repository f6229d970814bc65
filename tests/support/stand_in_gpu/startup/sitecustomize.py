"""Python imports this file as it starts. It installs the stand-in GPU when torch is imported."""

import ctypes
import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader


class TorchLoader(SourceFileLoader):
    def exec_module(self, module):
        # torch reads its CUDA hooks only once, so they must be registered before it starts.
        ctypes.CDLL(os.environ["STAND_IN_GPU_LIBRARY"])
        super().exec_module(module)
        module.__spec__._initializing = False
        from support.stand_in_gpu.device import install

        install()


class TorchFinder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name != "torch":
            return None
        spec = PathFinder.find_spec(name)
        spec.loader = TorchLoader(name, spec.origin)
        return spec


# On a cluster, only a job that asked for a GPU has one.
if "SLURM_JOB_ID" not in os.environ or "SLURM_JOB_GPUS" in os.environ:
    sys.meta_path.insert(0, TorchFinder)
