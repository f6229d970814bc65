"""Run a command with the stand-in GPU: `python -m support.stand_in_gpu COMMAND ...`."""

import os
import sys

from support.stand_in_gpu import environment, why_unavailable

if reason := why_unavailable():
    sys.exit(f"Cannot run the command: {reason}.")
if len(sys.argv) < 2:
    sys.exit(__doc__)
os.execvpe(sys.argv[1], sys.argv[1:], os.environ | environment())
