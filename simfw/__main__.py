"""``python -m simfw``."""

from simfw.cli import script

script()
