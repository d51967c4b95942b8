"""Small ONNX models that a careless graph rewrite or shape function gets wrong.

Each function outside common.py returns (model, feeds), and its docstring is the rule it protects.
The right answer is the model run exactly as written. An optimised model must be valid, accept
every feed, and give outputs of the same names, order, types, shapes and values. In the cases named
size_of_*, it must also be not much larger than the original.
"""
