"""Vespa's own deployment code and evaluator; see tests/vespa/Judge.java."""

import json
import subprocess

from conftest import BUILD


def ask_vespa(*requests):
    judge = BUILD / "tests" / "judge"
    command = ["java", "-XX:TieredStopAtLevel=1", "-classpath", f"{judge}:{judge}/jars/*", "Judge"]
    lines = "".join(json.dumps(request, default=str) + "\n" for request in requests)
    output = subprocess.check_output(command, input=lines, text=True, cwd=judge, timeout=300)
    answers = [json.loads(line) for line in output.splitlines()]
    assert [answer.get("error") for answer in answers] == [None] * len(requests)
    return answers
