"""Times explain and compare on a large log. See docs/performance.md."""

import subprocess
import sys
import tempfile
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

ROWS = 100_000
FEATURES = 50
HITS = 50


def write_inputs(folder: Path) -> None:
    random = np.random.default_rng(0)
    cells = random.normal(size=(ROWS, FEATURES))
    frame = pd.DataFrame(cells, columns=[f"f{i}" for i in range(FEATURES)])
    utility = cells @ random.normal(size=FEATURES) / 4 + cells[:, 0] * cells[:, 1]
    for seed, name in enumerate(["old.txt", "new.txt"]):
        rows = slice(seed * 20_000, (seed + 1) * 20_000)
        data = lightgbm.Dataset(frame[rows], utility[rows])
        lightgbm.train({"verbose": -1}, data, 500).save_model(folder / name)
    labels = np.digitize(utility + random.normal(size=ROWS), [1, 2, 3])
    frame = frame.assign(query_id=frame.index // HITS, doc_id=frame.index, relevance_label=labels)
    frame.to_csv(folder / "rows.csv", index=False)


def main() -> None:
    program = Path(sys.argv[1]).resolve()
    print("| Command | Seconds | Memory, MB | Page, MB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch))
        for command in (["explain", "new.txt"], ["compare", "old.txt", "new.txt"]):
            arguments = [*command, "--data=rows.csv", "--report=page.html", "--quiet"]
            result = subprocess.run(
                ["time", "--format=%e %M", str(program), *arguments],
                cwd=scratch,
                capture_output=True,
                check=True,
            )
            seconds, kilobytes = map(float, result.stderr.split())
            page = Path(scratch, "page.html").stat().st_size / 1e6
            print(f"| `{command[0]}` | {seconds:.1f} | {kilobytes / 1000:.0f} | {page:.2f} |")


if __name__ == "__main__":
    main()
