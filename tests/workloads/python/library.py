"""Ordinary call-heavy Python, from the standard library: library.py ROUNDS. Prints its seconds."""

import argparse
import ast
import difflib
import inspect
import pprint
import sys
import time

SOURCE = inspect.getsource(argparse)


def one_round():
    tree = ast.parse(SOURCE)
    lines = ast.unparse(tree).splitlines()
    list(difflib.unified_diff(SOURCE.splitlines(), lines))
    pprint.pformat([{"line": line, "words": line.split()} for line in lines], width=40)


start = time.perf_counter()
for _ in range(int(sys.argv[1])):
    one_round()
print(time.perf_counter() - start)
