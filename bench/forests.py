"""Times boosters in Vespa's rank framework beside its own import. See docs/performance.md."""

import json
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from application import Application, Timing, Tools, argument_parser

NUMBERS = 50
CATEGORIES = (5, 20, 20, 60, 200)
FAST_FOREST = "rank-properties { vespa.eval.use_fast_forest: true }"


@dataclass(frozen=True)
class Setting:
    library: str
    trees: int
    leaves: int
    field: str = "double"
    has_categories: bool = False

    def __str__(self) -> str:
        categories = ", categories" * self.has_categories
        return f"{self.library} {self.trees} x {self.leaves}, {self.field}{categories}"


MIX = [
    *(Setting("XGBoost", *size) for size in ((100, 64), (300, 256), (500, 64))),
    *(
        Setting("LightGBM", *size, field)
        for field in ("double", "float")
        for size in ((100, 31), (300, 255), (500, 64))
    ),
]
FURTHER = [
    Setting("XGBoost", 15, 16),
    Setting("XGBoost", 1000, 16, "float"),
    Setting("XGBoost", 300, 64, "int"),
    Setting("XGBoost", 300, 64, has_categories=True),
    Setting("LightGBM", 15, 31),
    Setting("LightGBM", 100, 127),
    Setting("LightGBM", 1000, 31),
    Setting("LightGBM", 300, 31, "int"),
    Setting("LightGBM", 300, 31, has_categories=True),
    Setting("CatBoost", 100, 16, "float"),
    Setting("CatBoost", 1000, 64),
    Setting("CatBoost", 300, 64, has_categories=True),
]


def ranking_features(setting: Setting, seed: int) -> tuple[Any, Any]:
    """Features that are skewed and not negative. Every seventh is sometimes missing."""
    random = np.random.default_rng(seed)
    rows = 20_000
    shapes: list[Callable[[], Any]] = [
        lambda: random.lognormal(0, 1, rows),
        lambda: random.exponential(3, rows) * (random.random(rows) < 0.6),
        lambda: random.beta(1, 5, rows),
        lambda: random.gamma(2, 2, rows),
        lambda: random.poisson(random.exponential(8, rows)).astype(float),
    ]
    x = np.column_stack([shapes[i % len(shapes)]() for i in range(NUMBERS)])
    scaled = np.log1p(x) / np.log1p(x).std(0)
    y = np.sin(scaled * 1.5) @ random.exponential(1, NUMBERS) + scaled[:, 0] * scaled[:, 1]
    x = {"double": x, "float": x.astype(np.float32).astype(float), "int": np.floor(x * 100)}[
        setting.field
    ]
    x[:, ::7][random.random(x[:, ::7].shape) < 0.1] = np.nan
    frame = pd.DataFrame(x, columns=[f"attribute(f{i})" for i in range(NUMBERS)])
    for i, size in enumerate(CATEGORIES * setting.has_categories):
        codes = (size * random.random(rows) ** 2).astype(int)
        y += random.normal(size=size)[codes] * 2
        frame[f"attribute(c{i})"] = pd.Categorical([f"v{code}" for code in codes])
    return frame, y + random.normal(size=rows)


def train(setting: Setting, x: Any, y: Any, folder: Path) -> Any:
    """Saves `model`, and `import.*` if Vespa can read the model. Gives the predictions."""
    depth = (setting.leaves - 1).bit_length()
    if setting.library == "LightGBM":
        options = {"num_leaves": setting.leaves, "verbose": -1}
        light = lightgbm.train(options, lightgbm.Dataset(x, y), setting.trees)
        light.save_model(folder / "model")
        if not setting.has_categories:
            (folder / "import.json").write_text(json.dumps(light.dump_model()))
        return light.predict(x)
    if setting.library == "XGBoost":
        data = xgboost.DMatrix(x, y, enable_categorical=True)
        extreme = xgboost.train({"max_depth": depth, "eta": 0.1}, data, setting.trees)
        (folder / "model").write_bytes(extreme.save_raw("json"))
        if not setting.has_categories:
            extreme.dump_model(folder / "import.json", dump_format="json")
        return extreme.predict(data)
    pool = catboost.Pool(x, y, cat_features=list(x.columns[NUMBERS:]))
    cat = catboost.CatBoostRegressor(
        setting.trees, depth=depth, one_hot_max_size=255, verbose=False, allow_writing_files=False
    )
    cat.fit(pool).save_model(str(folder / "model"), format="json", pool=pool)
    if not setting.has_categories:
        cat.save_model(str(folder / "import.onnx"), format="onnx")
    return cat.predict(pool)


def add_imports(application: Application, setting: Setting, folder: Path) -> list[str]:
    """The profiles that rank as Vespa does without us."""
    if setting.has_categories:
        return []
    if setting.library == "CatBoost":
        application.add_file(folder / "import.onnx", "files")
        row = ",".join(f"attribute(f{i})" for i in range(NUMBERS))
        application.add_profile(
            "import",
            "sum(onnx(trees).predictions)",
            f"function row() {{ expression: tensor<float>(d0[1],d1[{NUMBERS}]):[[{row}]] }}",
            "onnx-model trees {\nfile: files/import.onnx\ninput features: row\n}",
        )
        return ["import"]
    application.add_file(folder / "import.json", "models")
    feature = f'{setting.library.lower()}("import.json")'
    application.add_profile("import", feature)
    application.add_profile("fast", feature, FAST_FOREST)
    return ["import", "fast"]


def measure(tools: Tools, setting: Setting, arguments: Any, folder: Path) -> dict[str, Timing]:
    x, y = ranking_features(setting, arguments.seed)
    if not (folder / "predictions.npy").exists():
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / "predictions.npy", train(setting, x, y, folder))
    x = x[: arguments.documents].rename(columns=lambda name: name[len("attribute(") : -1])
    fields = {name: setting.field if name[0] == "f" else "string" for name in x.columns}
    application = Application(tools, folder, fields)
    application.convert("ours", folder / "model")
    profiles = ["ours", *add_imports(application, setting, folder)]
    if arguments.beside:
        application.convert("beside", folder / "model", program=arguments.beside)
        profiles.append("beside")
    documents = [row.dropna().to_dict() for _, row in x.iterrows()]
    timings = dict(zip(profiles, application.time(profiles, documents), strict=True))
    expected = np.load(folder / "predictions.npy")[: len(x)]
    np.testing.assert_allclose(timings["ours"].scores, expected, 1e-4, 1e-4)
    return timings


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--beside", type=Path, help="another onnx2expr")
    parser.add_argument("--folder", type=Path, help="where the models are kept between runs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--documents", type=int, default=2000)
    arguments = parser.parse_args()
    tools = Tools(arguments)
    print(
        "| Model, trees x leaves | Ours, µs | Import / ours | With fast forest / ours "
        f"| Beside / ours | Set-up, s: ours | Import |\n|---|{'--:|' * 6}"
    )
    gains = []
    with tempfile.TemporaryDirectory() as scratch:
        for setting in (each for each in MIX + FURTHER if arguments.only in str(each)):
            folder = (arguments.folder or Path(scratch)) / f"{setting} {arguments.seed}"
            times = measure(tools, setting, arguments, folder)
            ours = times["ours"].microseconds
            cells = [
                f"{times[name].microseconds / ours:.2f}" if name in times else ""
                for name in ("import", "fast", "beside")
            ] + [
                f"{times[name].setup_seconds:.1f}" if name in times else ""
                for name in ("ours", "import")
            ]
            print(f"| {setting} | {ours:.3g} | {' | '.join(cells)} |", flush=True)
            if setting in MIX:
                gains.append(times["import"].microseconds / ours)
    if gains:
        print(f"\nImport / ours, geometric mean of the first {len(gains)}: ", end="")
        print(f"{statistics.geometric_mean(gains):.2f}")


if __name__ == "__main__":
    main()
