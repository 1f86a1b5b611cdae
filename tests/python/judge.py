"""Vespa's own deployment code and evaluator; see tests/vespa/Judge.java."""

import atexit
import functools
import json
import re
import subprocess

from conftest import BUILD


@functools.cache
def running_judge():
    folder = BUILD / "tests" / "judge"
    classes = f"{folder}:{folder}/jars/*"
    command = ["java", "-XX:TieredStopAtLevel=1", "-classpath", classes, "Judge"]
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=folder)
    atexit.register(process.communicate)
    return process


def ask_vespa(*requests):
    judge = running_judge()
    answers = []
    for request in requests:
        print(json.dumps(request, default=str), file=judge.stdin, flush=True)
        answers.append(json.loads(judge.stdout.readline()))
    assert [answer.get("error") for answer in answers] == [None] * len(requests), answers
    return answers


def number(value):
    return {"type": "double", "cells": [value]}


def ranked(root, profile, phase, rows):
    """Each row's score in a phase that calls one function. Query inputs have their defaults."""
    request = {"root": root, "profile": profile, "unsent": True, "functions": [], "rows": []}
    (deployed,) = ask_vespa(request)
    (function,) = re.findall(r"\((\w+)\)", deployed["properties"][f"vespa.rank.{phase}phase"])
    (answer,) = ask_vespa(request | {"functions": [function], "rows": rows})
    return [row[function]["cells"][0] for row in answer["rows"]]
