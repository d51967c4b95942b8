"""A module or a package for each suite of cases. make.py writes what they build."""
