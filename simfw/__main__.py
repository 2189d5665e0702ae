"""``python -m simfw``."""

from simfw.cli import main

main()
