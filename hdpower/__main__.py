"""`python -m hdpower`."""

from hdpower.cli import main

if __name__ == "__main__":
    main()
