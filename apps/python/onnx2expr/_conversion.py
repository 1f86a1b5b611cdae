"""What convert() returns, and what can be done with it."""

import copy
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from . import _pyvespa
from ._keywords import Options
from ._messages import Diagnostic, from_json, warn
from ._parts import Constant, Feature, Function, Input, Output, Program
from ._reports import File
from ._request import Request
from ._types import ApplicationPackage, PathLike


@dataclass(frozen=True, repr=False)
class Conversion(Program):
    files: list[File] = field(default_factory=list, compare=False)
    """Those that were changed in a package's folder."""
    microseconds_per_document: float | None = field(default=None, compare=False)
    microseconds_per_query: float | None = field(default=None, compare=False)
    # Each result of convert() has its own. They are no fields, so replace() and asdict() drop them.
    _request: ClassVar[Request | None] = None
    _as_returned: ClassVar["Conversion | None"] = None

    def __repr__(self) -> str:
        profile = self.into or self.name
        weights = f"{len(self.functions)} functions, {len(self.constants)} constants"
        lines = [f"Conversion '{self.name}': {weights}"]
        lines += [f"  input   {each.name} = {each.source}" for each in self.inputs]
        lines += [f"  output  {each.name} as {each.function}: {each.type}" for each in self.outputs]
        if self.score_function:
            phase = "no phase" if self.phase == "none" else f"the {self.phase} phase"
            lines.append(f"  score   {self.score_function}, in {phase} of '{profile}'")
        if self.microseconds_per_document is not None:
            lines.append(
                f"  cost    {self.microseconds_per_document:.2f} us per document, "
                f"{self.microseconds_per_query:.2f} us per query"
            )
        lines += [f"  changed {each.path}" for each in self.files]
        lines += [f"  {each.severity:<7} {each}" for each in self.remarks]
        return "\n".join(lines)

    def to_text(self, format: Literal["profile", "json", "model", "expr"] = "profile") -> str:
        """What the command prints."""
        return request_of(self).with_options(format=format).run().output.decode()

    def add_to(
        self,
        package: ApplicationPackage,
        schema: str | None = None,
        directory: PathLike | None = None,
    ) -> "Conversion":
        """Adds the model to a pyvespa package, and returns it as it was converted for that.

        The package gives the types, and is checked as a folder is. If that fails, nothing changes.
        The constants wait in `directory`, or else in a temporary one until Python ends.
        """
        if self._request is None or self != self._as_returned:
            message = "this Conversion is not as convert() returned it, so it is added unchecked"
            warn([Diagnostic("warning", message, "give convert() the options instead")])
            _pyvespa.add(self, package, schema, directory, label=self.name)
            return self
        request = self._request.with_options(name=self.name).within(package, schema)
        stated = {name.replace(" ", "") for name in request.options.get("types") or {}}
        missing = _pyvespa.missing_so_far(self, stated, package)
        if missing and all(constant.file is None for constant in self.constants):
            message = f"the schema has no {', '.join(missing)} yet, so the model is added unchecked"
            warn([Diagnostic("warning", message, "add the fields and profiles first")])
            _pyvespa.add(self, package, schema, directory, label=self._request.label)
            return self
        conversion = add_to_pyvespa(request, directory, self._request.label)
        warn(each for each in conversion.remarks if each not in self.remarks)
        return conversion


def request_of(conversion: Conversion) -> Request:
    """Without the options that only concern writing."""
    request = conversion._request
    if request is None:
        raise ValueError("this needs a Conversion as convert() returned it")
    options = {k: v for k, v in request.options.items() if k in Options.__annotations__}
    return replace(request, options=options | {"name": conversion.name})


def conversion_of(
    report: dict[str, Any], remarks: list[Diagnostic], request: Request
) -> Conversion:
    members = report["conversion"]
    for constant in members["constants"]:
        constant.setdefault("values", [])
    kinds: dict[str, type] = {
        "inputs": Input,
        "features": Feature,
        "constants": Constant,
        "functions": Function,
        "outputs": Output,
    }
    parts: dict[str, Any] = {
        key: [from_json(kind, each) for each in members[key]] for key, kind in kinds.items()
    }
    parts["files"] = [] if request.is_for_pyvespa else [from_json(File, f) for f in report["files"]]
    costs = {k: v for k, v in report["models"][0].items() if k.startswith("microseconds")}
    conversion = from_json(Conversion, members | costs | parts | {"remarks": remarks})
    copies = {name: copy.copy(member) for name, member in vars(conversion).items()}
    object.__setattr__(conversion, "_as_returned", Conversion(**copies))
    object.__setattr__(
        conversion, "_request", replace(request, model=request.model.held(request.folder))
    )
    return conversion


def add_to_pyvespa(request: Request, directory: PathLike | None, label: str) -> Conversion:
    with request.package_folder() as folder:
        outcome = request.run_in(folder, "--json")
        report = outcome.json()
        conversion = conversion_of(report, outcome.remarks, request)
        checked = _pyvespa.Checked(folder, **report["flat_profile"])
        schema = request.options["schema"]
        _pyvespa.add(conversion, request.package, schema, directory, label=label, checked=checked)
    return conversion
