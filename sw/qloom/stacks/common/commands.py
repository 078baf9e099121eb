"""`train`, `evaluate` and `export`, for any stack."""

import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from qloom.stacks.common import policies, scenarios
from qloom.stacks.common.findings import Findings
from qloom.stacks.common.policies import Policy
from qloom.stacks.common.session import Session
from qloom.stacks.common.stack import Deep, Stack
from qloom.support import checksums, output, pages, resuming
from qloom.support.errors import QloomError
from qloom.support.formatting import spelled
from qloom.support.options import Options
from qloom.support.parallel import Pool
from qloom.support.reports import StoredReport, envelope

_SCENARIO = "scenario.toml"
_CHECKED = "`closed_loop.html` shows this Verilog at work in the scenario of `scenario.toml`."
_VERBS = {"training": "train", "evaluation": "eval", "exporting": "export"}


def train(
    stack: Stack, out: Path, force: bool, scenario: Any, settings: Mapping[str, Any]
) -> StoredReport:
    changes, own = stack.split(settings, "training")
    if (preset := own.pop("preset", None)) not in (None, *stack.presets):
        raise QloomError(f"there is no preset {preset!r}; choose from {list(stack.presets)}")
    training = stack.training.of({**stack.presets.get(preset, {}), **own})
    job = _Job(stack, "training", scenarios.chosen(stack.scenario(), scenario, changes), training)
    output.check_apart(out, scenario)
    output.check(out, force)
    with _session(stack, job, out) as session:
        arrays, findings = job.run(session) if session else job.run()
        if session and session.kept.resumed:
            note = "This run was resumed, so its time is that of its last part."
            findings = replace(findings, flags=[*findings.flags, note])
        with output.folder(out, force) as folder:
            checksum = policies.save(folder, arrays)
            if session:
                session.keep_logs(folder)
            return job.write(folder, "report", findings, checksum=checksum)


def evaluate(
    stack: Stack,
    run: str | Path | None,
    out: Path | None,
    force: bool,
    scenario: Any,
    settings: Mapping[str, Any],
) -> StoredReport:
    job = _with_policy(stack, "evaluation", run, out, force, scenario, settings)
    findings = job.run(job.policy)
    if not out:
        return job.report(findings)
    with output.folder(out, force) as folder:
        return job.write(folder, "report", findings)


def export(
    stack: Stack,
    run: str | Path | None,
    out: Path,
    force: bool,
    scenario: Any,
    settings: Mapping[str, Any],
) -> StoredReport:
    from qloom.bundle import checking

    job = _with_policy(stack, "exporting", run, out, force, scenario, settings)
    with output.folder(out, force) as folder:
        findings, manifest = job.run(job.policy, folder), checking.whole(folder)
        report = job.write(folder, "closed_loop", findings)
        with (folder / "README.md").open("a", encoding="utf-8") as readme:
            readme.write(f"\n## The host's part\n\n{job.module().HOST}\n\n{_CHECKED}\n")
        manifest.write(folder)  # so that it lists the new files too
        return report


@dataclass
class _Job:
    """One command on one scenario."""

    stack: Stack
    kind: str
    scenario: Options
    settings: Options
    policy: Policy | None = None
    seconds: float = 0.0

    def module(self) -> Any:
        try:
            return import_module(f"{self.stack.package}.{self.kind}")
        except ModuleNotFoundError as error:
            raise QloomError(
                f"this needs {error.name}; install qloom with its extra [deep]"
            ) from error

    def run(self, *given: Any) -> Any:
        work, began = self.module(), time.perf_counter()
        done = work.run(self.scenario, self.settings, *given)
        self.seconds = time.perf_counter() - began
        return done

    def report(self, findings: Findings, **more: Any) -> StoredReport:
        about = {
            **envelope({"exporting": "handover"}.get(self.kind, self.kind)),
            "stack": self.stack.name,
            "command": self._command(),
            "seconds": self.seconds,
            "settings": asdict(self.settings),
            "scenario": asdict(self.scenario),
        }
        if self.policy:
            about["policy"] = self.policy.name
            findings = replace(findings, flags=[*self.policy.notes(), *findings.flags])
        return StoredReport(findings.stored() | about | more)

    def write(self, folder: Path, stem: str, findings: Findings, **more: Any) -> StoredReport:
        """The scenario, and the report as a page and as JSON."""
        toml = scenarios.text(self.scenario)
        (folder / _SCENARIO).write_text(toml, encoding="utf-8")
        report = self.report(findings, **more)
        shown = {"title": self.stack.title, "pictures": findings.pictures(), "toml": toml}
        page = pages.fill(
            "stacks/common/report.html.j2", report=report, metrics=self.stack.metrics, **shown
        )
        report["files"] = sorted([*checksums.files(folder), f"{stem}.html"])
        report.write(folder, page, stem)
        return report

    def _command(self) -> str:
        """What repeats this job, but for its output folder."""
        words = ["qloom", self.stack.name, _VERBS[self.kind]]
        usual = self.policy.scenario if self.policy else self.stack.scenario()
        if self.policy and self.policy.name != policies.SHIPPED:
            words.append(self.policy.name)
        for setting in fields(self.settings):
            value, flag = getattr(self.settings, setting.name), setting.name.replace("_", "-")
            if isinstance(value, bool) and value != setting.default:
                words.append(f"--{flag}" if value else f"--no-{flag}")
            elif value != setting.default or flag == "seed":
                words += [f"--{flag}", *map(spelled, value if type(value) is tuple else [value])]
        words += ["--scenario", _SCENARIO] * (self.scenario != usual)
        return shlex.join(words)


@contextmanager
def _session(stack: Stack, job: _Job, out: Path) -> Iterator[Session | None]:
    if not isinstance(settings := job.settings, Deep):
        yield None
        return
    pool = Pool(settings.workers, settings.scheduler)
    pool = Pool(1) if pool == Pool() and settings.device != "cpu" else pool
    keys = {"kind": stack.name} | asdict(job.scenario) | asdict(settings)
    free = "device", "methods", "seeds", *vars(pool)  # which change no learner's result
    keys = {key: value for key, value in keys.items() if key not in free}
    pool.check()
    with resuming.checkpoints(out, keys) as kept:
        yield Session(kept, settings.seed, pool)


def _with_policy(
    stack: Stack,
    kind: str,
    run: str | Path | None,
    out: Path | None,
    force: bool,
    scenario: Any,
    settings: Mapping[str, Any],
) -> _Job:
    """Refuses all that it can before the work."""
    changes, own = stack.split(settings, kind)
    checked, policy = getattr(stack, kind).of(own), policies.load(stack, run)
    wanted = scenarios.chosen(policy.scenario, scenario, changes)
    if out:
        output.check_apart(out, run, scenario)
        output.check(out, force)
    return _Job(stack, kind, wanted, checked, replace(policy, used_in=wanted))
