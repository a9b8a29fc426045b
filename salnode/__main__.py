"""`python -m salnode`."""

from salnode.cli import main

if __name__ == "__main__":
    main()
