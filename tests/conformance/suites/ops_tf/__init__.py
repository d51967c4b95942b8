"""Seeded cases for TensorFlow's inference ops, one small graph each.

Placeholders x0, x1, ... and Consts feed one op, or a short chain for tensor lists, tensor arrays
and bfloat16. Every graph runs on stock CPU TensorFlow without Grappler or oneDNN. Integer and bool
results are exact, float32 results hold to 1e-4 (absolute plus relative) and float16 results to a
few units in the last place. NaN equals NaN, and the sign of a zero result carries no meaning.
Feeds and outputs have plain NumPy dtypes.
"""

from collections import Counter
from collections.abc import Iterator

import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef

from case import Feed
from suites.ops_tf.draw import Draw, Recipe
from suites.ops_tf.table import TABLE


def build(c: Draw, recipe: Recipe) -> tuple[GraphDef, list[str]]:
    with tf.Graph().as_default() as graph:
        result = recipe(c)
    if isinstance(result, GraphDef):
        return result, [f"{result.node[-1].name}:0"]
    return graph.as_graph_def(), [tensor.name for tensor in tf.nest.flatten(result)]


def cases(seed: int) -> Iterator[tuple[str, GraphDef, list[Feed], list[str]]]:
    """Yields (name, graph, feeds, outputs). A feed maps placeholder names to arrays; an output is
    "node:index".
    """
    numbered: Counter[str] = Counter()
    for ops, count, dtypes, recipe in TABLE:
        for op in ops.split():
            key = f"{seed}/{op}/{numbered[op]}"
            for index in range(count):
                name = f"{op}-{numbered[op]:02d}"
                numbered[op] += 1
                draws = [Draw(key, op, index, dtypes)]
                graph_def, outputs = build(draws[0], recipe)
                if draws[0].dynamic:
                    draws.append(Draw(key, op, index, dtypes, second_feed=True))
                    if build(draws[1], recipe)[0] != graph_def:
                        raise AssertionError(f"{name}: the graph depends on the batch size")
                yield name, graph_def, [draw.feed for draw in draws], outputs
