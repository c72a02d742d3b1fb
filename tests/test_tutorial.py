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
