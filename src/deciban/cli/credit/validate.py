"""`deciban credit validate`."""

import json
from argparse import ArgumentParser, Namespace

from deciban.cli.parsing import add_examples, add_json_option, note

from .options import add_card, add_data, add_policy, load, reading, share, show


def configure(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.add_argument("--group", metavar="COLUMN", help="compare approval rates by its values")
    parser.add_argument(
        "--population-bad-rate",
        type=share,
        metavar="RATE",
        help="weigh the rows to this bad rate, if the table oversamples bads",
    )
    add_json_option(parser)
    add_data(parser)
    add_policy(parser)
    add_examples(parser, "deciban credit validate card.json last-quarter.csv --group sex")
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    how_to_read = reading(options)
    from deciban.credit.text import validation_text

    result = load(options).validate(
        options.data, options.group, options.population_bad_rate, **how_to_read
    )
    show(json.dumps(result.to_json()) if options.json else validation_text(result))
    for text in result.notes:
        note(text)
