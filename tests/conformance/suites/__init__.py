"""A module for each suite of cases. make.py writes what they build."""
