"""Install the conda environment that the PySR baseline runs in, without needing conda.

PySR needs Julia, and conda-forge's build carries Julia with all its packages, so that jobs can run
offline. The library rattler solves and installs the environment. The rule `install_pysr` runs

    python -m askfit.pipeline.pysr_env SPEC.yaml LAUNCHER

where LAUNCHER is the shell script to write, which starts the environment's Python.
"""

import asyncio
import hashlib
import json
import shlex
import sys
from pathlib import Path

import yaml

from askfit.files import atomic

_LAUNCHER = """\
#!/usr/bin/env bash
# Runs Python in PySR's environment, apart from the caller's packages and Julia settings.
unset PYTHONPATH PYTHONHOME JULIA_DEPOT_PATH
export PYTHONNOUSERSITE=1 CONDA_PREFIX={prefix}
export PATH="$CONDA_PREFIX/bin:$PATH"
for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$script"; done
exec python "$@"
"""


def spec_digest(spec: Path) -> str:
    """Return eight characters that change with the spec's pins, and not with its comments."""
    pins = json.dumps(yaml.safe_load(spec.read_bytes()), sort_keys=True)
    return hashlib.sha256(pins.encode()).hexdigest()[:8]


async def install(spec: Path, launcher: Path) -> None:
    """Install the environment in the launcher's folder, and write the launcher once it is whole."""
    import rattler  # It is slow to load, and the workflow imports this module at every start.

    pins, prefix = yaml.safe_load(spec.read_bytes()), launcher.parent.resolve()
    packages = await rattler.solve(
        pins["channels"], pins["dependencies"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, prefix, execute_link_scripts=True, show_progress=False)
    with atomic(launcher) as partial:
        partial.write_text(_LAUNCHER.format(prefix=shlex.quote(str(prefix))))
        partial.chmod(0o755)


if __name__ == "__main__":
    try:
        asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2])))
    except Exception as error:  # The errors of rattler share no base class.
        sys.exit(
            f"Cannot install PySR from conda-forge: {error}\nTry again on a machine with internet "
            "access, or set baselines.pysr.enabled to false to go without it."
        )
