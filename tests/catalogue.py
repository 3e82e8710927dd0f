"""Heddle's catalogue, as JSON."""

import functools
import json

from harness import heddle


@functools.cache
def explain(name, target=None):
    flags = ["--target", target] if target else []
    return json.loads(heddle("explain", name, "--format", "json", *flags).stdout)


@functools.cache
def listing():
    return json.loads(heddle("list", "intrinsics", "--format", "json").stdout)["intrinsics"]


def intrinsics(*families):
    return [entry for entry in listing() if entry["family"] in families]
