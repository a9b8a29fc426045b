"""`python -m salnode`."""

from salnode.apps.cli import main

if __name__ == "__main__":
    main()
