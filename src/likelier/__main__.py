"""`python -m likelier` is the `likelier` command."""

from likelier.interfaces.cli.main import main

if __name__ == "__main__":
    main()
