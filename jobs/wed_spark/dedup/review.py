"""review.csv: the closest calls, for someone to label in a spreadsheet."""

import csv
import io

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

ROWS = 200
_MAX_CELL = 32_000  # a spreadsheet cuts off a longer one


def review_csv(judged: DataFrame, questions: DataFrame, threshold: float) -> str:
    """Return the pairs nearest the threshold on either side, with `is_duplicate` left blank."""
    gap = F.round(F.abs(F.col("wed_score") - threshold), 5)
    calls = judged.select(
        gap.alias("gap"),
        F.least("a", "b").alias("a"),
        F.greatest("a", "b").alias("b"),
        "wed_score",
        "match",
    )
    nearest = calls.orderBy("gap", "a", "b").limit(2 * ROWS).collect()  # each may be there twice
    pairs = list({(repr(row.a), repr(row.b)): row for row in nearest}.values())[:ROWS]
    wanted = F.col("id").isin([id for row in pairs for id in (row.a, row.b)])
    texts = {
        repr(row.id): row.text for row in questions.where(wanted).select("id", "text").collect()
    }
    sheet = io.StringIO()
    writer = csv.writer(sheet, quoting=csv.QUOTE_ALL)
    writer.writerow(["qid1", "qid2", "question1", "question2", "score", "matched", "is_duplicate"])
    for row in pairs:
        cells = [str(row.a), str(row.b), texts[repr(row.a)], texts[repr(row.b)]]
        if max(map(len, cells)) <= _MAX_CELL:
            writer.writerow(
                [*map(inert, cells), f"{row.wed_score:.4f}", "yes" if row.match else "no", ""]
            )
    return "\ufeff" + sheet.getvalue()  # Excel reads UTF-8 only after a byte-order mark


def inert(text: str) -> str:
    """Keep a spreadsheet from taking text for a formula."""
    return (
        "'" + text
        if text.lstrip().startswith(tuple("=+-@＝＋－＠")) or text.startswith(("\t", "\r"))
        else text
    )
