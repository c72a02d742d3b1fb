"""Rebuild the shipped mail model from the public data. See docs/mail/model-card.md."""

import argparse
from pathlib import Path

import public_mail
from deciban.files import replacing
from deciban.mail.model import shipped
from shipped_training import Builder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds modern/, sa/, chinese/ and trec06p/")
    model = Builder(public_mail.load(parser.parse_args().data)).build()
    with replacing(shipped.PATH) as draft:
        draft.write_bytes(model.dump())
    print(f"Wrote {shipped.PATH}, {shipped.PATH.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
