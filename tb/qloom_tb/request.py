"""What MODULE, TOP, SOURCES and PARAMS ask for, and the line that asks for a case again."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from qloom.errors import QloomError, users_code
from qloom.hw import design
from qloom.hw.engine.size import Engine
from qloom.hw.parameters import Parameters
from qloom_tb import plan
from qloom_tb.plan import Case


@dataclass(frozen=True)
class Request:
    """With none of its fields, it asks for qloom's own tests and designs."""

    scripts: Mapping[str, Path] = field(default_factory=dict)  # each module's file
    top: str = ""
    sources: tuple[Path, ...] = ()
    parameters: Mapping[str, int | str] = field(default_factory=dict)

    @classmethod
    def of(cls, modules: str, top: str, sources: str, parameters: str) -> Self:
        """From the variables' text. Lists of files are split as a shell would split them."""
        paths = tuple(dict.fromkeys(_file(Path(word)) for word in _words(sources)))
        if len({path.name for path in paths}) < len(paths):
            raise QloomError("two SOURCES have the same name; rename one")
        stock = {one.stem: one.name for one in design.sources()}
        for path in paths:
            for name in _modules(path).keys() & stock.keys():
                if path.name != f"{name}.v":
                    raise QloomError(f"{path} holds {name}; name it {name}.v, to replace qloom's")
            if not (top or path.name in stock.values()):
                raise QloomError(f"{path} replaces none of qloom's files; give its module as TOP")
        values: dict[str, int | str] = {}
        for word in parameters.replace(",", " ").split():
            if not (found := re.fullmatch(r"(\w+)=(.+)", word)):
                raise QloomError(f"PARAMS has {word!r}; give NAME=VALUE for each")
            values[found[1]] = int(found[2]) if found[2].isdecimal() else found[2]
        return cls(dict(map(_script, _words(modules))), top, paths, values)

    def names(self) -> dict[str, str]:
        """All that TEST may be, and what each does, with the modules' own tests first."""
        return self._own | plan.names() | self._own

    def cases(self, test: str | None) -> list[Case]:
        """Of one test or group, or by default of the modules' tests, or else the quick ones."""
        own = self._own
        name = test and plan.spelled(test, list(self.names()))
        if name in own or (own and not name):
            chosen = [name] if name else list(own)
            found = [Case(design.CORE, {}, list(self.scripts), chosen)]
        else:
            found = plan.cases(name or ("engine" if self.top == design.ENGINE else "quick"))
        cases = (self._fitted(case) for case in found)
        return list({case.name + case.tests[0]: case for case in cases}.values())

    @cached_property
    def _own(self) -> dict[str, str]:
        own: dict[str, str] = {}
        for path in self.scripts.values():
            if not (tests := plan.declared(path)):
                raise QloomError(f"{path} has no test; decorate a class with @pyuvm.test()")
            own |= tests
        return own

    def _fitted(self, case: Case) -> Case:
        top, stock = self.top or case.top, case.modules != list(self.scripts)
        self._check(top)
        parameters = {**(case.parameters if top == case.top else {}), **self.parameters}
        if top in (design.CORE, design.ENGINE):
            if wrong := [name for name, value in parameters.items() if isinstance(value, str)]:
                raise QloomError(f"{wrong[0]} is {parameters[wrong[0]]!r}; give a whole number")
            kind = Parameters if top == design.CORE else Engine
            size = kind(**{name.lower(): value for name, value in parameters.items()})  # type: ignore[arg-type]
            parameters = dict(size.verilog())
            case = plan.on(size, case.tests) if stock and top == case.top else case
        scripts = () if stock else tuple(self.scripts.values())
        return replace(case, top=top, parameters=parameters, sources=self.sources, scripts=scripts)

    def _check(self, top: str) -> None:
        """Icarus would only warn of a parameter that the top lacks."""
        found = (_modules(path).get(top) for path in (*self.sources, *design.sources()))
        if not (text := next(filter(None, found), None)):
            raise QloomError(f"there is no module {top!r}; give its file in SOURCES")
        for name in self.parameters:
            if name == "IMAGES" or not re.search(rf"\b{name}\s*=", text):
                raise QloomError(f"{top} has no parameter {name} to set; correct PARAMS")


def replay(case: Case, test: str, simulator: str, seed: int) -> str:
    """The command that runs one test of a case again, with waves."""
    given = {"sim": simulator, "test": test, "seed": str(seed), "waves": "1"}
    given["params"] = " ".join(f"{name}={value}" for name, value in case.parameters.items())
    given["module"] = shlex.join(map(str, case.scripts))
    given["top"] = case.top * bool(case.sources or case.scripts)
    given["sources"] = shlex.join(map(str, case.sources))
    given = {name: value for name, value in given.items() if value}
    if Path.cwd() == design.RTL.parent and Path("Makefile").exists():
        words = [f"{name.upper()}={shlex.quote(value)}" for name, value in given.items()]
        return f"make -C {shlex.quote(str(Path.cwd()))} sim {' '.join(words)}"
    words = [f"--{n}" + f" {shlex.quote(v)}" * (n != "waves") for n, v in given.items()]
    return f"{shlex.quote(sys.executable)} -m qloom_tb {' '.join(words)}"


def _modules(path: Path) -> dict[str, str]:
    """The text of each module in a Verilog file."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    code = re.sub(r"(?s)/\*.*?\*/|//[^\n]*", " ", text)
    return dict(re.findall(r"(?s)\bmodule\s+(\w+)(.*?)endmodule", code))


def _words(text: str) -> list[str]:
    if os.path.isfile(text):  # noqa: PTH113, since a long list is no error here
        return [text]  # one path, though it has a space
    with users_code(f"cannot split {text!r}", "close its quotes"):
        return shlex.split(text)


def _file(path: Path) -> Path:
    if not path.expanduser().is_file():
        raise QloomError(f"there is no file {path.absolute()}; give its whole path")
    return path.expanduser().absolute()


def _script(word: str) -> tuple[str, Path]:
    """A module's name and its file, from a path or from a name that Python could import."""
    if not word.endswith(".py"):
        for home in Path(), *map(Path, sys.path):
            if (path := home / f"{word.replace('.', '/')}.py").is_file() and "/" not in word:
                return word, path.absolute()
        word += ".py"
    path = _file(Path(word))
    return path.stem, path
