"""Small TensorFlow graphs that a careless pass, shape function, reader or executor gets wrong.

Each function outside common.py returns (graph_def, feeds, outputs), and its docstring states the
rule it protects. feeds is a list of {placeholder name: array}; outputs are "node" or "node:index".
The right answer is that of a tf.compat.v1.Session with opt_level L0, the meta optimiser disabled
and TF_ENABLE_ONEDNN_OPTS=0. Every output is finite and deterministic; its shape and dtype are part
of the answer.
"""
