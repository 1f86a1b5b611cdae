"""Runs the tutorial. Vespa's code deploys and computes the model; only matching is imitated."""

import re
import tempfile
from pathlib import Path

import numpy as np
import pytest
import vespa.deployment
from conftest import blocks_of
from judge import ask_vespa, number
from vespa.io import VespaQueryResponse


class Cluster:
    """Stands for VespaDocker, and for the application that it returns."""

    def __init__(self):
        self.documents = []

    def deploy(self, package):
        root = tempfile.mkdtemp(dir=Path.cwd())
        package.to_files(root)
        self.request = {"root": root, "profile": "shop"}
        (deployed,) = ask_vespa(self.request | {"functions": []})
        self.functions = re.findall(
            r"\((\w+)\)", deployed["properties"].get("vespa.rank.secondphase", "")
        )
        return self

    def feed_iterable(self, documents):
        self.documents = [each["fields"] for each in documents]

    def query(self, body):
        recall = body.get("recall", "-()")
        listed = re.findall(r"sku:(\w+)", recall)
        matches = [
            each
            for each in self.documents
            if each["title"] == body["query"] and (each["sku"] in listed) == (recall[0] == "+")
        ]
        features = [
            {"bm25(title)": 3.0}
            | {f"attribute({name})": float(np.float32(each[name])) for name in ("price", "rating")}
            for each in matches
        ]
        hits = [
            {"id": f"id:shop:shop::{each['sku']}", "relevance": score}
            | {"fields": {"sku": each["sku"], "matchfeatures": own}}
            for each, own, score in zip(matches, features, self.scores(features), strict=True)
        ]
        hits.sort(key=lambda hit: -hit["relevance"])
        return VespaQueryResponse({"root": {"children": hits[: body["hits"]]}}, 200, "")

    def query_many(self, bodies, max_concurrent):
        return [self.query(body) for body in bodies]

    def scores(self, features):
        if not self.functions:
            return [each["bm25(title)"] for each in features]
        rows = [{name: number(value) for name, value in each.items()} for each in features]
        (answer,) = ask_vespa(self.request | {"functions": self.functions, "rows": rows})
        return [row[self.functions[0]]["cells"][0] for row in answer["rows"]]


def test_the_tutorial_ends_with_the_retrained_model_serving(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(vespa.deployment, "VespaDocker", Cluster)
    names = {}
    exec("\n".join(blocks_of("docs/tutorial.md", "python")), names)
    assert "relevance" in [each.name for each in names["served"].served]
    assert names["comparison"].new.ndcg > names["comparison"].old.ndcg
    assert "<svg" in (tmp_path / "report.html").read_text()
    hits = names["app"].query(names["search"]("kind3", 20)).hits
    rows = [[hit["fields"]["matchfeatures"][name] for name in names["features"]] for hit in hits]
    expected = names["retrained"].booster_.predict(rows)
    assert [hit["relevance"] for hit in hits] == pytest.approx(expected, rel=1e-6)
