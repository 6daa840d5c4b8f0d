"""Random models and logs, and slow, plain definitions to check conformance against."""

import heapq
import itertools
from collections import Counter, defaultdict

from workbench.engine.process.conformance.runs import KIND_BITS, KIND_MASK, LOG, MODEL, SILENT
from workbench.engine.process.models.net import Arc, PetriNet, Transition
from workbench.engine.process.models.tree import Block, Leaf


def random_tree(random, labels):
    if len(labels) == 1 and random.random() < 0.7:
        return Leaf(labels[0])
    operator = random.choice(["sequence", "sequence", "choice", "parallel", "loop"])
    cut = random.randint(0 if random.random() < 0.3 else 1, len(labels))
    halves = [labels[:cut], labels[cut:]]
    return Block(operator, tuple(random_tree(random, half) if half else Leaf() for half in halves))


def play(random, tree):
    if isinstance(tree, Leaf):
        return [tree.label] if tree.label else []
    if tree.operator == "choice":
        return play(random, random.choice(tree.children))
    if tree.operator == "loop":
        order = [0] + [1, 0] * random.choice([0, 0, 1, 2])
        return [name for child in order for name in play(random, tree.children[child])]
    parts = [play(random, child) for child in tree.children]
    turns = [number for number, part in enumerate(parts) for _ in part]
    if tree.operator == "parallel":
        random.shuffle(turns)
    return [parts[number].pop(0) for number in turns]


def with_noise(random, trace, labels):
    trace = list(trace)
    for _ in range(random.choice([0, 0, 1, 2, 3])):
        at = random.randint(0, len(trace))
        trace[at : at + random.randint(0, 1)] = random.choices(
            [*labels, "?"], k=random.randint(0, 1)
        )
    return trace


def net_of(*steps, initial=("i",), final=("o",)):
    """A step is (label, places taken from, places given to). A repeated place is a weight."""
    places = sorted({*initial, *final}.union(*(takes + gives for _, takes, gives in steps)))

    def arcs(names):
        return tuple(Arc(places.index(name), count) for name, count in Counter(names).items())

    transitions = [
        Transition(f"t{number}", label, arcs(takes), arcs(gives))
        for number, (label, takes, gives) in enumerate(steps)
    ]
    markings = (tuple(marking.count(place) for place in places) for marking in (initial, final))
    return PetriNet(tuple(places), tuple(transitions), *markings)


def random_net(random):
    """Bounded, but with weights, repeated labels, several tokens a place and dead ends."""
    steps = []
    for _ in range(random.randint(4, 10)):
        tokens = random.choice([1, 1, 2])
        takes = "".join(random.choices("pqrst", k=tokens))
        gives = "".join(random.choices("pqrst", k=tokens - (random.random() < 0.1)))
        steps.append((random.choice([*"abcd", None, None]), takes, gives))
    initial = random.choices("pqrst", k=4)
    net = net_of(*steps, initial=initial, final=initial)
    final = random.choice(sorted(closure(net, {net.initial}, silent_only=False)))
    return PetriNet(net.places, net.transitions, net.initial, final)


def fire(marking, transition):
    tokens = list(marking)
    for place, count in transition.takes:
        tokens[place] -= count
    if min(tokens) < 0:
        return None
    for place, count in transition.gives:
        tokens[place] += count
    return tuple(tokens)


def successors(net, marking):
    return [(each.label, after) for each in net.transitions if (after := fire(marking, each))]


def closure(net, markings, *, silent_only=True):
    found, pending = set(markings), list(markings)
    while pending:
        for label, after in successors(net, pending.pop()):
            if after not in found and (label is None or not silent_only):
                found.add(after)
                pending.append(after)
    return found


def least_cost(net, trace):
    queue, seen = [(0, 0, net.initial)], set()
    while True:
        cost, at, marking = heapq.heappop(queue)
        if (at, marking) == (len(trace), net.final):
            return cost
        if (at, marking) in seen:
            continue
        seen.add((at, marking))
        if at < len(trace):
            heapq.heappush(queue, (cost + 1, at + 1, marking))
        for label, after in successors(net, marking):
            heapq.heappush(queue, (cost + (label is not None), at, after))
            if [label] == trace[at : at + 1]:
                heapq.heappush(queue, (cost, at + 1, after))


def checked_costs(net, traces, runs):
    """Each run's cost, once its log side is shown to be the trace and its model side a run."""
    costs = []
    for number, (start, stop) in enumerate(itertools.pairwise(runs.steps.offsets)):
        events, marking, cost = traces.names(number), net.initial, 0
        for step in runs.steps.values[start:stop].tolist():
            kind = step & KIND_MASK
            event = events.pop(0) if kind not in (MODEL, SILENT) else None
            cost += kind in (LOG, MODEL)
            if kind != LOG:
                transition = net.transitions[step >> KIND_BITS]
                assert transition.label if kind == MODEL else transition.label == event
                marking = fire(marking, transition)
        assert (events, marking) == ([], net.final)
        costs.append(cost)
    return costs


def plain_precision(net, log):
    following = defaultdict(list)
    for trace in log:
        for at, activity in enumerate(trace):
            following[tuple(trace[:at])].append(activity)
    reached = {(): closure(net, {net.initial})}
    enabled = escaping = 0
    for prefix in sorted(following, key=len):
        moves = [move for marking in reached[prefix] for move in successors(net, marking)]
        labels = {label for label, _ in moves} - {None}
        enabled += len(following[prefix]) * len(labels)
        escaping += len(following[prefix]) * len(labels - set(following[prefix]))
        for activity in set(following[prefix]):
            markings = {after for label, after in moves if label == activity}
            reached[*prefix, activity] = closure(net, markings)
    return 1 - escaping / enabled if enabled else 1.0
