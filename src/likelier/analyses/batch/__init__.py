"""Analysis files: any number of saved analyses, run into one report."""
