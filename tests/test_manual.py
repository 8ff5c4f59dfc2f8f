"""The manual is true: its `sh` and `python` blocks run, and print the `text` block that follows."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass

import pytest
import typer

from tests.samples import ROOT
from wed_spark.cli.app import app

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.glob("*.md"))]
TASKS = ["dedup", "nightly", "match", "search", "scoring", "cluster"]
# Its commands need a moderator's clicks, so tests/spark/report/test_week.py runs them in a browser.
RUN_ELSEWHERE = DOCS / "moderation.md"
# These need the public data, a download or a cluster, or are the tests themselves.
CANNOT_RUN = re.compile(r"\bDATA\b|\bpip\b|\bhf:|--master yarn|_cluster\.|\bpytest\b")
OWN_PATH = re.compile(r"(?<![\w/.-])((?:conf|examples|jobs|scripts|tests|wed_core)/[\w./-]*\w)")


@dataclass(frozen=True)
class Example:
    language: str
    code: str
    printed: str | None

    def commands(self):
        return self.code.replace("\\\n", " ").splitlines() if self.language == "sh" else []


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    blocks = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text_of(page))
    found = []
    for language, code in blocks:
        if language == "text":
            assert found[-1].printed is None, f"{page.name} shows two outputs of one example"
            found[-1] = Example(found[-1].language, found[-1].code, code)
        elif language:
            assert language in ("sh", "python"), f"nothing runs {page.name}'s {language} block"
            found.append(Example(language, code, None))
    return found


def runnable(page):
    found = [] if page == RUN_ELSEWHERE else examples(page)
    return [example for example in found if not CANNOT_RUN.search(example.code)]


def wed_commands(command=None, words=()):
    """Every command and group, by the words that follow `wed`."""
    command = command or typer.main.get_command(app)
    found = {words: command}
    for name, child in getattr(command, "commands", {}).items():
        found |= wed_commands(child, (*words, name))
    return found


def flags_of(command):
    names = [name for p in command.params for name in (*p.opts, *p.secondary_opts)]
    return {name for name in names if name.startswith("--")}


def lines(printed):
    """What was printed, less its spacing and its speed."""
    steady = re.sub(r"(?m)^pairs/s .*", "pairs/s", printed)
    return [line.split() for line in steady.splitlines() if line.strip()]


def run_in_a_clone(command, folder):
    """Run a command as its own process, in a folder that looks like a fresh clone."""
    for name in ("scripts", "examples", "conf", "jobs"):
        (folder / name).symlink_to(ROOT / name)
    shutil.copy(ROOT / "pyproject.toml", folder)
    # This environment stands in for the one that scripts/run would install.
    (folder / ".venv").mkdir()
    (folder / ".venv" / "bin").symlink_to(os.path.dirname(sys.executable))  # noqa: PTH120
    shutil.copy(ROOT / "pyproject.toml", folder / ".venv" / "installed-from.toml")
    environment = os.environ | {"WED_VENV": str(folder / ".venv")}
    run = subprocess.run(
        command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, (run.stdout + run.stderr)[-3000:]
    return run.stdout


@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_print_what_it_says(page, request, capsys, tmp_path):
    def placed(code):
        """The shared JVM has its own working folder, so paths are made absolute."""
        code = re.sub(r'(?<=[ "])examples/', f"{ROOT}/examples/", code)
        return re.sub(r'(?<=[ "])out/', f"{tmp_path}/out/", code)

    names = {}
    for example in runnable(page):
        if example.language == "python":
            assert example.printed, "an example shows what it gives"
            if re.search(r"\bspark\b", example.code):
                names["spark"] = request.getfixturevalue("spark")
            capsys.readouterr()
            exec(placed(example.code), names)
            printed = capsys.readouterr().out
        for command in example.commands():
            if command.startswith("wed "):
                wed = request.getfixturevalue("wed")
                printed = wed(*shlex.split(placed(command))[1:]).done().out
            else:
                printed = run_in_a_clone(command, tmp_path)
        if example.printed:
            shown, got = lines(example.printed), lines(printed.replace(f"{tmp_path}/", ""))
            # spark-submit joins the log to the result, so a page shows only the end.
            assert shown == (got[-len(shown) :] if "spark-submit" in example.code else got)
    for path in re.findall(r"`(out/\S*)`", text_of(page)):
        assert (tmp_path / path).exists(), path


@pytest.mark.parametrize("task", TASKS)
def test_a_task_opens_with_an_example_that_runs_and_its_output(task):
    page = DOCS / f"{task}.md"
    assert examples(page)[0] in runnable(page) and examples(page)[0].printed


def test_no_output_is_shown_that_is_not_checked():
    for page in PAGES:
        assert all(e in runnable(page) for e in examples(page) if e.printed), page.name


def test_every_wed_command_in_the_manual_has_only_its_own_flags():
    known, seen = wed_commands(), 0
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        commands = [command for example in examples(page) for command in example.commands()]
        for command in commands + re.findall(r"`(wed [a-z][^`]*)`", text_of(page)):
            if call := re.search(r"(?:^|\s)(?:wed |jobs/)(.*)", command):
                words = shlex.split(call[1].replace(".py", "", 1))
                name = tuple(words[: 2 if words[0] == "vectors" else 1])
                used = {word for word in words if word.startswith("--")}
                assert used <= flags_of(known[name]) | {"--help"}, (page.name, command)
                seen += 1
    assert seen > 30


def test_every_flag_that_the_prose_names_exists():
    known = set().union(*map(flags_of, wed_commands().values()))
    scripts = "".join(map(text_of, (ROOT / "scripts").glob("*.py")))
    known |= {"--help", "--py-files", *re.findall(r'"(--[\w-]+)"', scripts)}
    for page in PAGES:
        assert set(re.findall(r"`(--[a-z-]+)", text_of(page))) <= known, page.name


def test_every_file_that_the_manual_names_exists():
    for page in PAGES:
        for path in OWN_PATH.findall(text_of(page).replace("*.py", "")):
            assert list(ROOT.glob(f"{path}*")), (page.name, path)


@pytest.mark.parametrize("words", wed_commands(), ids=lambda words: " ".join(("wed", *words)))
def test_help_explains_every_flag(words, wed_alone, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    command = wed_commands()[words]
    shown = re.sub(r"\x1b\[[\d;]*m", "", wed_alone(*words, "--help").done().out)
    assert flags_of(command) <= set(re.findall(r"--[\w-]+", shown))
    assert [p.name for p in command.params if not p.help] == []


def test_the_manual_stays_within_12000_words():
    assert sum(len(text_of(page).split()) for page in PAGES) <= 12_000
    assert len(text_of(DOCS / "contributing.md").split()) <= 650


def test_every_link_inside_the_project_leads_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", text_of(target))
                assert anchor in [
                    re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
                ], (page, anchor)


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/(\w+\.md)", text_of(README)))
    assert linked == {page.name for page in DOCS.glob("*.md")}
