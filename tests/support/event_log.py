"""Reading an event log, and checking that it is whole."""

import json
from collections import Counter, defaultdict


def logged(folder):
    """The whole lines so far, oldest first."""
    texts = [path.read_bytes() for path in sorted(folder.glob("events*.jsonl"))]
    return [json.loads(line) for text in texts for line in text.split(b"\n")[:-1]]


def faults_in(lines, raised):
    """What is wrong, given how many events each run raised. Each must be logged once, or reported lost."""
    numbers, tracks = Counter(), defaultdict(list)
    for line in lines:
        if line["kind"] == "events_lost":
            numbers.update((line["run"], number) for number in range(line["first_lost"], line["last_lost"] + 1))
        elif line["number"]:
            numbers[line["run"], line["number"]] += 1
        if line["kind"] in ("appear", "leave"):
            tracks[line["run"], line["camera"], line["fixation"]["id"]].append(line["kind"])
    due = {(run, number) for run, count in raised.items() for number in range(1, count + 1)}
    faults = [f"event {key} is there {numbers[key]} times" for key in sorted({*due, *numbers}) if numbers[key] != 1]
    lossy = {line["run"] for line in lines if line["kind"] == "events_lost"}
    whole = {key: kinds for key, kinds in tracks.items() if key[0] not in lossy}
    return faults + [f"track {key} has {kinds}" for key, kinds in whole.items() if kinds != ["appear", "leave"]]
