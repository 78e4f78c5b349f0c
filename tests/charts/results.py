"""What the gate and helm said of one step, and whether they agree."""

from dataclasses import dataclass

VERIFIED, UNVERIFIED, RED = VERDICTS = ("verified", "unverified", "red")
# The errors that docs/reference/gate.md names as stricter than helm on purpose.
STRICTER_ON_PURPOSE = frozenset({"dns_not_ready", "nodegroup_degraded", "nodegroup_failed"})


@dataclass(frozen=True)
class Verdict:
    """`codes` are the root causes of a red, or the warnings and skipped checks behind an unverified."""

    name: str
    codes: tuple = ()
    message: str = ""

    @classmethod
    def of(cls, result):
        """From the gate's result."""
        if result["failed"]:
            errors = [each for each in result.get("findings", []) if each["severity"] == "error"]
            roots = {each["code"] for each in errors if not each["caused_by"] and not each["ignored"]}
            return cls(RED, tuple(sorted(roots)) or ("(no finding)",), result["msg"])
        if result["verified"]:
            return cls(VERIFIED)
        skipped = [each for each in result["checks"] if each["status"] == "skipped"]
        codes = {each["code"] for each in result["findings"]} or {f"skipped:{each['name']}" for each in skipped}
        texts = [each["message"] for each in result["findings"]] + [each["reason"] for each in skipped]
        return cls(UNVERIFIED, tuple(sorted(codes)), "\n".join(texts))


@dataclass(frozen=True)
class Row:
    """A step. `installed` is None if it was skipped, or if `error` kept it from being judged."""

    chart: str
    helm: int
    step: str
    verdict: Verdict | None = None
    installed: bool | None = None
    note: str = ""
    error: bool = False

    @property
    def is_stricter_on_purpose(self):
        return bool(self.installed and self.gate == RED and STRICTER_ON_PURPOSE.issuperset(self.verdict.codes))

    @property
    def gate(self):
        return self.verdict and self.verdict.name

    @property
    def problem(self):
        """Why this step fails the run, or None."""
        if self.error:
            return "not judged"
        if self.gate == VERIFIED and not self.installed:
            return "verified, but fails"
        if self.gate == RED and self.installed and not self.is_stricter_on_purpose:
            return "red, but installs"
        return "fails" if self.gate is None and self.installed is False else None
