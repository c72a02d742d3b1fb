import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_points_tutorial_prints_the_known_answers_as_the_manual_shows_them(capsys):
    runpy.run_path(str(ROOT / "examples" / "points_tutorial.py"))
    printed = capsys.readouterr().out
    assert printed.splitlines() == [
        "By hand: [False, False, False, True]",
        "Learned: [False, False, False, True] with 3.3 and 3.3 points",
        "After the word: probability 0.4",
        "After the phrase: odds 2:1",
    ]
    assert printed in (ROOT / "docs" / "mail" / "points.md").read_text()


def test_the_mail_manuals_python_example_runs(tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs" / "mail" / "README.md").read_text()
    exec(manual.split("```python\n")[1].split("```")[0], {})
    assert capsys.readouterr().out.startswith("False ")
