import json

import pytest

from grayline.cli.main import main


class Run:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err

    @property
    def json(self):
        return json.loads(self.out)

    def check(self, name):
        return next(check for check in self.json["checks"] if check["id"] == name)

    def blamed(self):
        """By failed check, the component that each of its problems names first."""
        failed = (check for check in self.json["checks"] if check["status"] == "failed")
        first = {check["id"]: [problem["components"][0] for problem in check["problems"]] for check in failed}
        return {name: [":".join(filter(None, each.values())) for each in places] for name, places in first.items()}


@pytest.fixture
def grayline(capfd):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        return Run(status, *capfd.readouterr())

    return run


@pytest.fixture
def files(tmp_path):
    def write(contents):
        for name, content in contents.items():
            path = tmp_path / "input" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / "input"

    return write
