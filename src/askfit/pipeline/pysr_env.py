"""Install PySR's conda environment without conda: `python -m ... SPEC.yaml LAUNCHER`."""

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
    """Eight characters that change with the environment's pins, and not with its comments."""
    pins = json.dumps(yaml.safe_load(spec.read_bytes()), sort_keys=True)
    return hashlib.sha256(pins.encode()).hexdigest()[:8]


async def install(spec: Path, launcher: Path) -> None:
    """The environment goes in the launcher's folder. The launcher is written last."""
    import rattler  # slow to load, and the workflow imports this module at every start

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
    except Exception as error:  # rattler's errors share no base class
        sys.exit(
            f"Cannot install PySR from conda-forge: {error}\nTry again on a machine with internet "
            "access, or set baselines.pysr.enabled to false to go without it."
        )
