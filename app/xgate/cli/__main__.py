"""`python -m xgate.cli`, the same as `xgate`."""

from xgate.cli import main

main()
