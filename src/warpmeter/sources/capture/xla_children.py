"""The instructions of the libraries' kernels in XLA's graphs.

XLA captures a call of cuBLAS or cuDNN as a child graph. The driver copies its kernels into the
parent as new nodes, of which CUPTI does not tell the origin, so they have no tag. But tags are
numbered in the program's order. In a graph that is a chain, the kernels without a tag between two
nodes therefore belong to the instructions that were tagged between those two, and have no node.
"""

from itertools import pairwise

import numpy as np

from warpmeter.collect.logs import ProcessLog
from warpmeter.collect.rows.arrays import Array
from warpmeter.sources.capture.graphs import is_chain
from warpmeter.sources.capture.xla import FIRST_TAG

# CUPTI's number of a node begins with that of its graph.
_NODE_BITS = 32


def form_tags(log: ProcessLog, forms: Array) -> Array:
    """The tag of each of `forms`, which begin with those of the log."""
    kernels = log.rows.kernels
    titles = {r["tag"]: (r["program"], *r["texts"][:1]) for r in log.of("xla") if "program" in r}
    tags: Array = forms["tag"].copy()
    if not titles:
        return tags
    borne = np.concatenate([tags, log.rows.copies["tag"], log.rows.memsets["tag"]])
    taken = {titles.get(tag) for tag in np.unique(borne).tolist()}
    firsts = {title: tag for tag, title in reversed(titles.items()) if title not in taken}
    free, graph = np.array(sorted(firsts.values()), np.int64), forms["node"] >> _NODE_BITS
    for number in np.unique(graph[(graph > 0) & (tags == 0)]).tolist():
        own = kernels[graph[kernels["form"]] == number]
        calls, sizes = np.unique(own["call"], return_counts=True)
        whole = own[np.isin(own["call"], calls[np.argsort(sizes)[-1:]])]
        nodes = forms[whole["form"][np.argsort(whole["start"], kind="stable")]]
        for node, tag in _of_children(nodes, free).items():
            tags[forms["node"] == node] = tag
    return tags


def _of_children(nodes: Array, free: Array) -> dict[int, int]:
    """`nodes` are the forms of one launch of a graph, in the order in which they ran."""
    known = np.flatnonzero(nodes["tag"] >= FIRST_TAG)
    order = nodes["tag"][known].astype(np.int64)
    if not is_chain(nodes) or (np.diff(order) < 0).any():
        return {}
    found: dict[int, int] = {}
    for (before, low), (after, high) in pairwise(zip(known.tolist(), order.tolist(), strict=True)):
        children, between = nodes["node"][before + 1 : after], free[(free > low) & (free < high)]
        if len(between) in (1, len(children)):
            found |= zip(children.tolist(), np.resize(between, len(children)).tolist(), strict=True)
    return found
