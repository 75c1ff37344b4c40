"""Records each test of a pytest session. PYTEST_DONT_REWRITE"""
import os
from typing import Any, Dict, Tuple

from muster_listen.record import Record, begin


def pytest_configure(config: Any) -> None:
    idle = ("collectonly", "help", "version", "markers", "showfixtures", "cacheshow")
    if any(getattr(config.option, name, None) for name in idle):
        return
    record = begin("pytest")
    if record:
        config.pluginmanager.register(Session(record, str(getattr(config, "rootpath", None) or config.rootdir)))


class Session:
    def __init__(self, record: Record, root: str) -> None:
        self.record, self.root = record, root
        self.open: Dict[str, Tuple[str, str]] = {}  # each test's result and output so far
        self.failures = 0

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.failures += 1
            self.record.write(trouble="pytest cannot load " + (report.nodeid or "the tests"))

    def pytest_runtest_logreport(self, report: Any) -> None:
        result, output = self.open.pop(report.nodeid, ("passed", ""))
        if report.failed:
            self.failures += 1
            printed = "".join("\n--- %s\n%s" % section for section in report.sections)
            result, output = "failed", output + report.longreprtext + printed
        elif report.skipped and result != "failed" and not hasattr(report, "context"):  # a subtest has one
            result = "skipped"
        elif report.outcome == "rerun":
            return
        if report.when in ("setup", "call"):
            self.open[report.nodeid] = result, output
            return
        path, _, _ = report.nodeid.partition("::")
        title = report.nodeid.partition("[")[0].rpartition("::")[2]
        self.record.test(self.root, self.root + os.sep + path, report.nodeid, title, result, output)

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        stopped = bool(session.shouldfail or session.shouldstop)
        if session.testsfailed > self.failures or exitstatus in (3, 4):
            self.record.write(trouble="pytest failed outside its tests")
        if self.open or exitstatus == 2 and not stopped and not self.failures:  # as after pytest.exit
            return
        self.record.write(end=True, failed=exitstatus not in (0, 5), partial=stopped or exitstatus == 2)
        if self.record.lenient and exitstatus == 1:
            session.exitstatus = 0
