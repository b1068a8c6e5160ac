"""Explores PNML nets with SNAKES, which shares no code with us, and prints a line of JSON for each."""

import json
import sys
from collections import deque
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import snakes.nets
import snakes.pnml

Marking = tuple[int, ...]
PNML = "{http://www.pnml.org/version-2009/grammar/pnml}"


def names(text: str, kind: str) -> dict[str, str]:
    """The label of each place or transition, by its id."""
    found = ElementTree.fromstring(text).iter(PNML + kind)
    return {it.attrib["id"]: it.findtext(f"{PNML}name/{PNML}text", "") for it in found}


def is_growing(marking: Marking, earlier: list[Marking]) -> bool:
    return any(it != marking and all(a <= b for a, b in zip(it, marking)) for it in earlier)


def explore(text: str) -> dict[str, Any]:
    net = snakes.pnml.loads(text)
    places, labels = names(text, "place"), names(text, "transition")

    def current() -> Marking:
        return tuple(len(net.place(place).tokens) for place in places)

    start = current()
    kept = {start: net.get_marking()}
    ways: dict[Marking, list[Marking]] = {start: []}
    moves: dict[Marking, list[tuple[Marking, int]]] = {}
    pending = deque([start])
    while pending:
        marking = pending.popleft()
        moves[marking] = []
        net.set_marking(kept[marking])
        for transition, modes in [(it, it.modes()) for it in net.transition()]:
            if not modes:
                continue
            net.set_marking(kept[marking])
            transition.fire(modes[0])
            reached = current()
            moves[marking].append((reached, 0 if labels[transition.name].startswith("start ") else 1))
            if reached not in kept:
                kept[reached], ways[reached] = net.get_marking(), [*ways[marking], marking]
                if is_growing(reached, ways[reached]):
                    return {"markings": None, "deadlocks": [], "can_always_finish": False}
                pending.append(reached)

    distances = {start: 0}
    pending = deque([start])
    while pending:
        marking = pending.popleft()
        for reached, cost in moves[marking]:
            if distances[marking] + cost < distances.get(reached, sys.maxsize):
                distances[reached] = distances[marking] + cost
                pending.append(reached)

    ended = list(places.values()).index("ended")
    dead = [marking for marking, onward in moves.items() if not onward]
    hopeful = {marking for marking in dead if marking[ended]}
    while more := {m for m in moves.keys() - hopeful if any(it in hopeful for it, _ in moves[m])}:
        hopeful |= more
    return {
        "markings": list(distances.items()),
        "deadlocks": [marking for marking in dead if not marking[ended]],
        "can_always_finish": len(hopeful) == len(moves),
    }


for path in sys.argv[1:]:
    print(json.dumps(explore(Path(path).read_text(encoding="utf-8"))))
