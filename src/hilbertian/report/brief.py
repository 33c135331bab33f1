"""The text of verdict.txt, which gives each data set at most `MOST_WORDS` words.

Each question is always answered. Doubts and evidence then enter while there is room, the more
important first. The report has them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from hilbertian.evaluation.checks.finding import Finding
from hilbertian.evaluation.comparison import Compared, Comparison
from hilbertian.evaluation.results import DatasetResults
from hilbertian.report import escape, findings, verdict
from hilbertian.report.privacy.redaction import redacted
from hilbertian.report.verdict import WordedAnswer
from hilbertian.report.wording import counted

MOST_WORDS = 200

# The order in which sentences enter. A line's later evidence comes after every line's first.
_ALWAYS, _SIGNAL, _WARNING, _EVIDENCE = range(4)
_GUARD = _EVIDENCE + 10


@dataclass(frozen=True)
class _Sentence:
    line: int
    rank: int
    text: str


def verdict_text(compared: Compared) -> str:
    """Return the text of verdict.txt, with an empty line between data sets."""
    return "\n".join(_verdict(results, comparison) for results, comparison in redacted(compared))


def _verdict(results: DatasetResults, comparison: Comparison) -> str:
    samples, skipped = len(results.dataset.ids), len(results.dataset.skipped)
    heading = f"{results.name}: {verdict.predicts(results)}, from {counted(samples, 'sample')}"
    return in_brief(
        heading + (f" ({skipped:,} more skipped)." if skipped else "."),
        verdict.signal(comparison.signal) if comparison.signal else None,
        [verdict.accuracy(results, comparison), *verdict.further_answers(results, comparison)],
        comparison.findings,
        verdict.sharing(results),
    )


def in_brief(
    heading: str,
    signal: WordedAnswer | None,
    answers: Sequence[WordedAnswer],
    found: Sequence[Finding],
    ending: str | None,
) -> str:
    """Write one verdict within the limit. Its warnings are counted where they do not fit."""
    lines = [[(_ALWAYS, heading)]]
    for answer in filter(None, [signal, *answers]):
        opening = f"{answer.question} {answer.answer}".strip()
        if answer is signal:
            evidence = [(_SIGNAL, text) for text in answer.evidence]
        elif answer.answer:
            evidence = list(enumerate(answer.evidence, _EVIDENCE))
        else:  # its evidence is all that it has to say
            lines.append([(_SIGNAL, " ".join([opening, *answer.evidence]))])
            continue
        lines.append([(_ALWAYS, opening), *evidence])
    lines += [[(_WARNING, f"Warning: {text}")] for text in findings.gists(found, "doubtful")]
    lines += [[(_EVIDENCE, text)] for text in findings.gists(found, "not checked")]
    lines += [[(_GUARD, text)] for text in findings.gists(found, "acted on")]
    sentences = [_Sentence(line, *each) for line, parts in enumerate(lines) for each in parts]

    room = MOST_WORDS - _count_words(ending or "")
    kept = _fitting(sentences, room)
    if _count_warnings(kept) < _count_warnings(sentences):
        kept = _fitting(sentences, room - _count_words(_more_warnings(1)))
    texts = [" ".join(each.text for each in kept if each.line == n) for n in range(len(lines))]
    if left_out := _count_warnings(sentences) - _count_warnings(kept):
        texts.append(_more_warnings(left_out))
    return "  ".join(f"{escape.printable(text)}\n" for text in (*texts, ending) if text)


def _fitting(sentences: Sequence[_Sentence], room: int) -> list[_Sentence]:
    """Take sentences by rank while they fit into so many words, and keep their order."""
    kept = set()
    for sentence in sorted(sentences, key=lambda each: each.rank):
        words = _count_words(sentence.text)
        if sentence.rank == _ALWAYS or words <= room:
            kept.add(sentence)
            room -= words
    return [sentence for sentence in sentences if sentence in kept]


def _more_warnings(count: int) -> str:
    return f"Warning: report.html has {counted(count, 'further warning')}."


def _count_warnings(sentences: Sequence[_Sentence]) -> int:
    return sum(sentence.rank == _WARNING for sentence in sentences)


def _count_words(text: str) -> int:
    return len(text.split())
