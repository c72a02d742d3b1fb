"""`deciban mail eval`."""

import json
from argparse import ArgumentParser, Namespace

from deciban.cli.parsing import add_examples, add_json_option

from .options import add_common_options, add_labelled_options, labelled_mail, open_filter


def configure(parser: ArgumentParser) -> None:
    add_labelled_options(parser)
    parser.add_argument(
        "--online",
        action="store_true",
        help="learn each message after scoring it, in a copy of the state",
    )
    add_json_option(parser)
    add_common_options(parser)
    add_examples(parser, "deciban mail eval --ham last-week/good --spam last-week/junk")
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    messages = labelled_mail(options)
    evaluation = open_filter(options).evaluate(messages, online=options.online)
    print(json.dumps(evaluation.to_json()) if options.json else evaluation.to_text())
