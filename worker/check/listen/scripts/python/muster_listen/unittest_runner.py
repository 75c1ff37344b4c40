"""Records each test that unittest's text runner, or one derived from it, runs."""
import sys
from typing import Any, Dict

from muster_listen.record import Record, begin


def install(module: Any) -> None:
    run = module.TextTestRunner.run

    def run_recorded(runner: Any, suite: Any) -> Any:
        record = begin("unittest")
        if not record:
            return run(runner, suite)
        make_result = runner._makeResult
        runner._makeResult = lambda: Watch(record, make_result()).result
        result = run(runner, suite)
        record.write(end=True, failed=not result.wasSuccessful(), partial=bool(result.shouldStop))
        if record.lenient:
            result.wasSuccessful = lambda: True
            for failures in (result.errors, result.failures, result.unexpectedSuccesses):
                del failures[:]  # some runners count them
        return result

    module.TextTestRunner.run = run_recorded


class Watch:
    """Reads what a result has gained by the end of each test."""

    KINDS = {
        "skipped": "skipped", "expectedFailures": "skipped",
        "unexpectedSuccesses": "failed", "failures": "failed", "errors": "failed",
    }

    def __init__(self, record: Record, result: Any) -> None:
        self.record, self.result = record, result
        self.seen: Dict[str, int] = dict.fromkeys(self.KINDS, 0)
        stop_test, stop_run = result.stopTest, result.stopTestRun

        def after_test(test: Any) -> None:
            stop_test(test)
            self.read(test)

        def after_run() -> None:
            stop_run()
            self.read(None)

        result.stopTest, result.stopTestRun = after_test, after_run

    def read(self, test: Any) -> None:
        result, output = "passed", ""
        for kind, meaning in self.KINDS.items():
            entries = getattr(self.result, kind, [])
            for entry in entries[self.seen[kind]:]:
                case, text = entry if isinstance(entry, tuple) else (entry, "it passed, and is expected to fail")
                if case is test or meaning == "failed" and getattr(case, "test_case", None) is test is not None:
                    result, output = meaning, output + text
                elif meaning == "failed":
                    self.record.write(trouble="%s failed" % case.id())
            self.seen[kind] = len(entries)
        if test is None:
            return
        if type(test).__name__ == "_FailedTest":
            self.record.write(trouble="unittest cannot load " + test._testMethodName)
        elif type(test).__name__ != "ModuleSkipped":
            file = getattr(sys.modules.get(type(test).__module__), "__file__", None) or ""
            suite = file if type(test).__module__ == "__main__" else ""
            name = test.id()
            self.record.test(suite, file, name, name.rpartition(".")[2], result, output if result == "failed" else "")
