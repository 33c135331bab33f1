"""The motif around the leading k-mers."""

import tarfile

import numpy as np

from hilbertian import run_study

SITE = "TGACCGATTC"
QUICK = {"baselines": [], "progress": False, "n_jobs": 1, "association": False, "importance": False}


def other_strand(text):
    return text[::-1].translate(str.maketrans("ACGT<>", "TGCA><"))


def shows(result, site, folder):
    """Whether the report's text has the site, on either strand."""
    result.save(folder)
    page = (folder / "report.html").read_text()
    assert list(folder.glob("figures/*-motifs.svg"))
    caption = page.partition("Motifs around the leading k-mers")[2].partition("<figcaption>")[2][
        :300
    ]
    return site in caption or other_strand(site) in caption


def test_a_planted_motif_is_in_the_report(tmp_path):
    rng = np.random.default_rng(0)
    (data := tmp_path / "sites").mkdir()
    for name in ("bound", "free"):
        records = []
        for number in range(60):
            text, start = "".join(rng.choice(list("ACGT"), 60)), rng.integers(50)
            if name == "bound":
                site = other_strand(SITE) if number % 2 else SITE
                text = text[:start] + site + text[start + len(site) :]
            records.append(f">{name}{number}\n{text}\n")
        (data / f"{name}.fasta").write_text("".join(records))
    result = run_study(data, split={"outer_folds": 2, "folds": 2}, **QUICK)
    assert shows(result, f">{SITE}<", tmp_path / "results")


def test_the_core_of_ctcfs_motif_is_found(real_data, tmp_path):
    (data := tmp_path / "sites").mkdir()
    with tarfile.open(real_data / "sequences.tar.gz") as tar:
        for member in tar:
            if "ctcf/train/" in member.name and member.isfile():
                records = tar.extractfile(member).read().split(b">")[:301]
                (data / member.name.rpartition("/")[2]).write_bytes(b">".join(records))
    result = run_study(data, split={"test_fraction": 0.3, "folds": 2}, **QUICK)
    assert shows(result, "CCAGGGGGC", tmp_path / "results")
