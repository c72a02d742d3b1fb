"""Write made-up loan applicants: python make_applicants.py applicants.csv [ROWS] [SEED]"""

import csv
import datetime
import math
import random
import sys

HOUSING = {"owner": -0.4, "mortgage": -0.2, "tenant": 0.3, "with parents": 0.2}
PURPOSE = {"car": 0.0, "furniture": -0.1, "education": 0.2, "debts": 0.5, "boat": 0.0}
BRANCH = {"007": -0.2, "012": 0.0, "045": 0.3, "110": 0.0}
NEVER_LATE = -9


def applicant(number: int, chance: random.Random) -> dict[str, object]:
    income = round(chance.lognormvariate(10.5, 0.5), 2)
    debt_ratio = round(100 * chance.betavariate(2, 5), 1)
    years = round(chance.expovariate(1 / 6))
    late = chance.randint(1, 60) if chance.random() < 0.35 else NEVER_LATE
    balance = round(chance.gauss(1500, 2500))
    housing, branch = chance.choice(list(HOUSING)), chance.choice(list(BRANCH))
    [purpose] = chance.choices(list(PURPOSE), [40, 25, 10, 25, 0.3])
    hides_income = chance.random() < 0.06
    log_odds = (
        -2.3
        + (0.6 if hides_income else -0.8 * (math.log(income) - 10.5))
        + 0.05 * max(debt_ratio - 25, 0)
        - 0.45 * math.log1p(years)
        + (0 if late == NEVER_LATE else 1.8 - late / 40)
        + 0.6 * (balance < 0)
        + HOUSING[housing]
        + PURPOSE[purpose]
        + BRANCH[branch]
    )
    return {
        "application_id": 100_000 + number,
        "applied": datetime.date(2023, 1, 1) + datetime.timedelta(chance.randrange(730)),
        "income": "" if hides_income else income,
        "debt_ratio": debt_ratio,
        "years_employed": years,
        "months_since_late": late,
        "balance": balance,
        "housing": housing,
        "purpose": purpose,
        "branch": branch,
        "sex": chance.choice(["female", "male"]),
        "status": "default" if chance.random() < 1 / (1 + math.exp(-log_odds)) else "repaid",
    }


def write(path: str, rows: int = 5000, seed: int = 0) -> None:
    chance = random.Random(seed)
    applicants = [applicant(number, chance) for number in range(rows)]
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(applicants[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(applicants)


if __name__ == "__main__":
    write(sys.argv[1], *map(int, sys.argv[2:]))
