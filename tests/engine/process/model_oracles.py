"""Random process trees, and the languages of trees and nets by brute force."""

import itertools
from collections import defaultdict

from workbench.engine.process.models.tree import SILENT, Block, Leaf


def random_tree(random, labels, silent=0.25):
    """A tree with each label once. With no silent steps, the Inductive Miner can rediscover it."""
    if len(labels) == 1:
        tree = Leaf(labels[0])
    else:
        operator = random.choice(["sequence", "sequence", "choice", "parallel", "loop"])
        if operator == "loop" and not silent and len(labels) < 3:
            operator = "sequence"
        # Rediscovery needs the body of a loop to start and end with different activities.
        tight = operator == "loop" and not silent
        cut = random.randint(2 if tight else 1, len(labels) - 1)
        first, second = (random_tree(random, part, silent) for part in (labels[:cut], labels[cut:]))
        if tight:
            body = Leaf(labels[0]), random_tree(random, labels[1:cut], silent)
            first = Block("sequence", body)
        tree = Block(operator, (first, second))
    if random.random() < silent:
        children = random.choice([(tree, SILENT), (SILENT, tree)])
        return Block(random.choice(["choice", "loop"]), children)
    return tree


def play(random, tree):
    if isinstance(tree, Leaf):
        return [] if tree.label is None else [tree.label]
    if tree.operator == "choice":
        return play(random, random.choice(tree.children))
    if tree.operator == "loop":
        trace = play(random, tree.children[0])
        while random.random() < 0.3:
            trace += play(random, tree.children[1]) + play(random, tree.children[0])
        return trace
    parts = [play(random, child) for child in tree.children]
    turns = [at for at, part in enumerate(parts) for _ in part]
    if tree.operator == "parallel":
        random.shuffle(turns)
    remaining = [iter(part) for part in parts]
    return [next(remaining[at]) for at in turns]


def shuffles(left, right):
    for chosen in itertools.combinations(range(len(left) + len(right)), len(left)):
        sides = iter(right), iter(left)
        yield tuple(next(sides[at in chosen]) for at in range(len(left) + len(right)))


def tree_language(tree, longest):
    if isinstance(tree, Leaf):
        return {() if tree.label is None else (tree.label,)}

    def combined(lefts, rights, ways=lambda left, right: [left + right]):
        pairs = itertools.product(lefts, rights)
        return {word for a, b in pairs if len(a) + len(b) <= longest for word in ways(a, b)}

    words, *others = (tree_language(child, longest) for child in tree.children)
    for other in others:
        if tree.operator == "choice":
            words |= other
        elif tree.operator == "sequence":
            words = combined(words, other)
        elif tree.operator == "parallel":
            words = combined(words, other, shuffles)
        else:
            again = combined(other, words)
            while longer := combined(words, again) - words:
                words |= longer
    return words


def steps(net, marking):
    for transition in net.transitions:
        if all(marking[place] >= tokens for place, tokens in transition.takes):
            after = list(marking)
            for place, tokens in transition.takes:
                after[place] -= tokens
            for place, tokens in transition.gives:
                after[place] += tokens
            yield transition, tuple(after)


def runs(net, allowed):
    """The words of the complete runs all of whose prefixes are allowed."""
    seen = {((), net.initial)}
    pending = list(seen)
    while pending:
        word, marking = pending.pop()
        for transition, after in steps(net, marking):
            longer = word if transition.label is None else (*word, transition.label)
            if allowed(longer) and (longer, after) not in seen:
                seen.add((longer, after))
                pending.append((longer, after))
    return {word for word, marking in seen if marking == net.final}


def language(model, longest=5):
    return runs(model.net, lambda word: len(word) <= longest)


def words(model, longest=5):
    return {"".join(word) for word in language(model, longest)}


def fits(model, trace):
    trace = tuple(trace)
    return trace in runs(model.net, lambda word: word == trace[: len(word)])


def is_sound(net, most=20_000):
    """The final marking can always be reached, and every activity can occur."""
    sources = defaultdict(list, {net.initial: []})
    pending, labels = [net.initial], set()
    while pending and len(sources) < most:
        marking = pending.pop()
        for transition, after in steps(net, marking):
            labels.add(transition.label)
            if after not in sources:
                pending.append(after)
            sources[after].append(marking)
    finishing = [net.final]
    while finishing:
        finishing += sources.pop(finishing.pop(), [])
    return not pending and not sources and labels >= set(net.labels)
