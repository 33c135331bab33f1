"""The motif into which the leading k-mers are aligned."""

import tarfile

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hilbertian import run_study
from hilbertian.evaluation.markers.motifs import align

SITE = "TGACCGATTC"
QUICK = {"baselines": [], "progress": False, "n_jobs": 1, "association": False, "importance": False}


def other_strand(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


def shows(result, site, folder):
    """Whether the report's text has the site, on either strand."""
    result.save(folder)
    page = (folder / "report.html").read_text()
    assert list(folder.glob("figures/*-motifs.svg"))
    caption = page.partition("The leading k-mers, aligned")[2].partition("<figcaption>")[2][:300]
    print(caption)
    return site in caption or other_strand(site) in caption


@given(st.permutations(range(5)), st.lists(st.booleans(), min_size=5, max_size=5))
def test_a_sites_kmers_align_in_any_order_and_on_any_strand(starts, flips):
    kmers = [SITE[start : start + 6] for start in starts]
    kmers = [other_strand(kmer) if flip else kmer for kmer, flip in zip(kmers, flips, strict=True)]
    motif = align(dict.fromkeys([*kmers, "AAAAAA"], 1.0))
    assert motif.consensus in (SITE, other_strand(SITE))
    assert motif.weights.sum(axis=1).tolist() == [1, 2, 3, 4, 5, 5, 4, 3, 2, 1]


def test_unrelated_kmers_are_not_aligned():
    assert align({"AAAAAA": 3, "CGCGCG": 2, "ACTGAC": 1}).kmers == ("AAAAAA",)


def test_a_planted_motif_is_in_the_report(tmp_path):
    rng = np.random.default_rng(0)
    (data := tmp_path / "sites").mkdir()
    for name in ("bound", "free"):
        records = []
        for number in range(40):
            text, start = "".join(rng.choice(list("ACGT"), 60)), rng.integers(50)
            if name == "bound":
                site = other_strand(SITE) if number % 2 else SITE
                text = text[:start] + site + text[start + len(site) :]
            records.append(f">{name}{number}\n{text}\n")
        (data / f"{name}.fasta").write_text("".join(records))
    result = run_study(data, split={"outer_folds": 2, "folds": 2}, **QUICK)
    assert shows(result, SITE, tmp_path / "results")


def test_the_core_of_ctcfs_motif_is_found(real_data, tmp_path):
    (data := tmp_path / "sites").mkdir()
    with tarfile.open(real_data / "sequences.tar.gz") as tar:
        for member in tar:
            if "ctcf/train/" in member.name and member.isfile():
                records = tar.extractfile(member).read().split(b">")[:301]
                (data / member.name.rpartition("/")[2]).write_bytes(b">".join(records))
    result = run_study(data, split={"test_fraction": 0.3, "folds": 2}, **QUICK)
    assert shows(result, "AGGGGGC", tmp_path / "results")
