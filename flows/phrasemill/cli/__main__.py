"""`python -m phrasemill.cli`."""

from phrasemill.cli.main import main

main()
