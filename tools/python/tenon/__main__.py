"""`python -m tenon` is the command."""

from tenon_command import main

main()
