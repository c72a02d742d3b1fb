"""`deciban mail status` and `deciban mail rollback`."""

import json
import time
from argparse import ArgumentParser, Namespace
from typing import Any

from deciban.cli.parsing import add_json_option, printable

from .options import add_common_options, add_user_option, open_filter
from .user import describe_user


def configure_status(parser: ArgumentParser) -> None:
    add_json_option(parser)
    add_user_option(parser)
    add_common_options(parser)
    parser.set_defaults(run=show_status)


def configure_rollback(parser: ArgumentParser) -> None:
    parser.epilog = "Corrections are kept. A second rollback undoes the first."
    add_json_option(parser)
    add_common_options(parser)
    parser.set_defaults(run=roll_back)


def show_status(options: Namespace) -> None:
    status = open_filter(options).status()
    print(json.dumps(status) if options.json else _describe(status))


def roll_back(options: Namespace) -> None:
    open_filter(options).rollback()
    if not options.json:
        print("Returned to the previous model.")
    show_status(options)


def _describe(status: dict[str, Any]) -> str:
    training = status["training"]
    trained = "never"
    if training:
        start = "from scratch" if training["from_scratch"] else "on top of the shipped model"
        trained = f"{_local(training['time'])}, {start} ({training['diagnosis']})"
    corrections = f"{status['corrections']:,}"
    if status["last_correction"]:
        corrections += f", the last on {_local(status['last_correction'])}"
    rows = {
        "State": printable(status["state"]),
        "Learned": f"{status['ham']:,} good messages, {status['spam']:,} spam",
        "Trained": trained,
        "Corrections": corrections,
        "Rollback": "possible" if status["can_roll_back"] else "no previous model",
    }
    if missing := status["rules_not_loaded"]:
        rows["Rules"] = f"{missing:,} that it was trained with are not loaded: train again"
    lines = [f"{title + ':':13}{value}" for title, value in rows.items()]
    return "\n".join(lines + ([describe_user(status["user"])] if "user" in status else []))


def _local(timestamp: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))
