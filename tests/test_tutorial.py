"""docs/tutorial.md shows real output. If a change alters the runs, paste the new output and figure there."""

from pathlib import Path

from recipes import arguments_of, blocks, sections

from pipeline.cli import main


def test_the_tutorial_shows_what_its_commands_print(here, capsys):
    compared = 0
    for title in sections("tutorial.md"):
        for language, text in blocks(title, "tutorial.md"):
            if language == "sh":
                assert main([*arguments_of(text), "cluster=serial"]) == 0
            elif language == "python":
                exec(text, {})
            elif language == "text":
                printed = capsys.readouterr().out
                for excerpt in text.split("...\n"):
                    assert excerpt in printed
                compared += 1
    assert compared == 3
    for name in ("figures/main.png", "figures/main.pdf", "tables/main.csv", "tables/main.tex"):
        assert Path("results/rivals", name).exists()
