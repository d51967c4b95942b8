"""Trained models as people download, export, quantise and fuse them.

Each function outside common.py returns (model, feeds).
"""
