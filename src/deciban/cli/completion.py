"""`deciban completion`."""

import argparse

from .parsing import Parser, add_examples


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "tcsh"])
    add_examples(
        parser,
        "deciban completion bash > ~/.local/share/bash-completion/completions/deciban",
        "deciban completion zsh > ~/.zfunc/_deciban",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    import shtab

    _configure_all(options.root_parser, shtab.FILE)
    print(shtab.complete(options.root_parser, options.shell))


def _configure_all(parser: Parser, file_names: object) -> None:
    """Load every command, and let each free-form value complete as a path."""
    parser.configure()
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                _configure_all(command, file_names)
        elif action.nargs != 0 and not action.choices:
            vars(action)["complete"] = file_names
