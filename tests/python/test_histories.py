"""Random histories of adding, retraining, editing, migrating and removing, with kills."""

import os
import random
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from lifecycle import PRICE, files, run, served, start_application, train

SCHEMA = Path("app/schemas/doc.sd")
ROW = "function row() { expression: tensor<float>(d0[1],d1[1]):[[attribute(price)]] }"
# Each profile, with the score of its own second phase.
PROFILES = {
    "bare": ("rank-profile bare{}", None),
    "inline": (
        "rank-profile inline inherits top { second-phase{expression: attribute(price) * 100}}",
        100 * PRICE,
    ),
    "long": (
        "rank-profile long inherits top,side {\n\tsecond-phase {\n\t\trerank-count: 5\n"
        "\t\texpression {\n\t\t\t1000 # Größe | \\x41\n\t\t\t+ attribute(price)\n\t\t}\n\t}\n}",
        1000 + PRICE,
    ),
    "native": (
        f"rank-profile native {{\n  {ROW}\n  onnx-model net {{\n    # Trained in May.\n"
        "    file: files/net.onnx\n    input x: row\n  }\n\n"
        "  second-phase { expression: sum(onnx(net).y) }\n}",
        7 * PRICE,
    ),
}


@dataclass
class Model:
    factor: int
    profile: str
    options: str
    has_rule: bool = False


@dataclass
class History:
    """It keeps its own account of what each profile must serve."""

    dice: random.Random
    models: dict = field(default_factory=dict)
    turns: dict = field(default_factory=lambda: {name: [] for name in PROFILES})
    is_migrated: bool = False
    comments: int = 0

    def run(self, command):
        if self.dice.random() < 0.4 and not run(command, None, self.dice.randint(1, 5)).returncode:
            return
        run(command)

    def holder(self, profile):
        return self.turns[profile][-1] if self.turns[profile] else None

    def write(self, name, has_phase):
        model = self.models[name]
        train(f"{name}.onnx", model.factor)
        place = f"--into {model.profile} " + "--phase second " * has_phase
        options = model.options.replace("--rerank-count 20", "--rerank-count 20" * has_phase)
        self.run(f"{name}.onnx --bind 'x=[attribute(price)]' -o app {place} {options}")
        if has_phase:
            turns = self.turns[model.profile]
            turns[:] = [*(each for each in turns if each != name), name]

    def has_rule_in(self, profile):
        return self.holder(profile) is not None and self.models[self.holder(profile)].has_rule

    def add(self):
        name = self.dice.choice("abcde") * 2
        profile = self.dice.choice(list(PROFILES))
        # A migration needs a use to find.
        if (
            name in self.models
            or self.has_rule_in(profile)
            or (profile == "native" and not self.is_migrated)
        ):
            return
        options = self.dice.choice(["", "--rerank-count 20", "--expose h"])
        self.models[name] = Model(self.dice.randint(2, 50), profile, options)
        self.write(name, self.dice.random() < 0.8)

    def retrain(self):
        if self.models:
            name, model = self.dice.choice(list(self.models.items()))
            model.factor = self.dice.randint(2, 50)
            takes_turn = self.dice.random() < 0.3 and not self.has_rule_in(model.profile)
            self.write(name, takes_turn or self.holder(model.profile) == name)

    def toggle_rule(self, name):
        model = self.models[name]
        texts = [f"{name}_rank_score", f"{name}_rank_score * 2"]
        old, new = reversed(texts) if model.has_rule else texts
        SCHEMA.write_bytes(SCHEMA.read_bytes().replace(old.encode(), new.encode()))
        model.has_rule = not model.has_rule

    def edit(self):
        name = self.holder(self.dice.choice(list(PROFILES)))
        if name is not None:
            self.toggle_rule(name)
        self.comments += 1
        SCHEMA.write_bytes(with_comment(SCHEMA.read_bytes()))

    def migrate(self):
        if self.is_migrated:
            self.run("remove net -o app")
        elif not self.turns["native"]:
            self.run("migrate app --all")
        else:
            return
        self.is_migrated = not self.is_migrated

    def remove(self):
        if not self.models:
            return
        name, model = self.dice.choice(list(self.models.items()))
        if model.has_rule:
            assert f"calls {name}_rank_score" in run(f"remove {name} -o app", 2).stderr
            self.toggle_rule(name)
        self.run(f"remove {name} -o app")
        Path(f"{name}.onnx").unlink()
        del self.models[name]
        self.turns[model.profile] = [each for each in self.turns[model.profile] if each != name]

    def check(self):
        for profile, (_, own_score) in PROFILES.items():
            model = self.models.get(self.holder(profile))
            expected = model.factor * PRICE * (1 + model.has_rule) if model else own_score
            assert served(profile) == expected, (profile, SCHEMA.read_text())


def with_comment(schema):
    return re.sub(rb"(schema doc {(\r?\n))", rb"\1# A note.\2", schema)


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_HISTORIES", "8"))))
def test_each_profile_serves_what_it_should_and_all_is_restored(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = [
        "rank-profile top {}",
        "rank-profile side {}",
        *(text for text, _ in PROFILES.values()),
    ]
    start_application("\n".join(texts) + "\n")
    if seed % 2:
        SCHEMA.write_bytes(SCHEMA.read_bytes().replace(b"\n", b"\r\n"))
    train("app/files/net.onnx", 7)
    before = files()
    history = History(random.Random(seed))
    steps = [history.add] * 3 + [history.retrain, history.edit, history.migrate, history.remove]
    for _ in range(14):
        history.dice.choice(steps)()
        history.check()
    while history.models or history.is_migrated:
        history.dice.choice([history.remove] + [history.migrate] * history.is_migrated)()
    history.check()
    for _ in range(history.comments):
        before[str(SCHEMA)] = with_comment(before[str(SCHEMA)])
    assert files() == before
