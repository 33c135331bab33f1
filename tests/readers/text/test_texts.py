from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from hilbertian.errors import InputError
from hilbertian.readers.decoding import decode
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.source import Source
from hilbertian.readers.text.words import count_words, page_text, text_plan


def words(text, **keys):
    return count_words([("id", text)], text_plan(Source("texts", **keys))).bins


@given(st.lists(st.text("abAÉéж 1_-'\n", max_size=30), max_size=6))
def test_counts_equal_scikit_learns(texts):
    texts = [*texts, "one word"]
    samples = count_words(list(enumerate(texts)), text_plan(Source("texts")))
    peer = CountVectorizer(token_pattern=r"[^\W\d_]{2,}")
    np.testing.assert_array_equal(samples.counts.toarray(), peer.fit_transform(texts).toarray())
    assert samples.bins == list(peer.get_feature_names_out())


def test_terms_are_letters_of_any_script():
    assert words("A b2b x_y Café cafe\u0301 ДОМ हिन्दी 中文") == [
        "café",
        "дом",
        "हिन्दी",
        "中",
        "中文",
        "文",
    ]


def test_stop_words_and_token_pattern():
    assert words("The cat and THE hat", stop_words="english") == ["cat", "hat"]
    assert words("The cat", stop_words=("CAT",)) == ["the"]
    assert words("a b2b", token_pattern=r"\w+") == ["a", "b2b"]


@pytest.mark.parametrize(
    "keys", [{"token_pattern": "("}, {"token_pattern": "(a)(b)"}, {"stop_words": "german"}]
)
def test_bad_text_keys_are_named(keys):
    with pytest.raises(InputError, match=next(iter(keys))):
        words("text", **keys)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_usual_encodings_need_no_key(encoding):
    assert decode("“Zählung” €".encode(encoding)) == "“Zählung” €"


def test_another_encoding_can_be_named(write, tmp_path):
    write("a/1.txt", "дом".encode("cp1251"))
    assert read_dataset(Source("texts", tmp_path, encoding="cp1251")).bins == ["дом"]
    with pytest.raises(InputError, match="no encoding 'cyrilic'"):
        read_dataset(Source("texts", tmp_path, encoding="cyrilic"))


@pytest.mark.parametrize(
    "page",
    [
        "Date: Monday\r\nServer: CERN\r\n\r\n<html><p class=big>caf&eacute;</p>menu",
        "<html><script>if (a<b) hidden()</script>café<!-- not <b> this -->menu",
        "<!-- unclosed>café<STYLE>body {}</STYLE>menu",
    ],
)
def test_a_page_loses_its_header_and_markup(page):
    assert words(page_text(page)) == ["café", "menu"]


def test_files_without_words_are_listed(write, tmp_path, reasons):
    for name, content in {"1.txt": "one\0two", "2.txt": "", "3.pdf": "%PDF-1.4 stream"}.items():
        write(f"a/{name}", content)
    write("a/4.html", "<title>three</title>")
    dataset = read_dataset(Source("texts", tmp_path))
    assert dataset.bins == ["one", "three", "two"]
    assert reasons(dataset) == {
        "a/2.txt": "empty: it has no words",
        "a/3.pdf": "not plain text or HTML: convert it to text",
    }


def test_new_documents_are_counted_as_a_test_part_is(write, tmp_path, predict):
    write("train/a/1.txt", "the cat sat rare")
    write("train/b/1.txt", "the cat sat")
    write("test/a/1.txt", "the cat rare rare unseen unseen unseen")
    write("test/b/2.txt", "rare sat")
    keys = {"path": tmp_path / "train", "min_df": 2, "stop_words": ("the",)}
    trained = read_dataset(Source("texts", **keys))
    both = read_dataset(Source("texts", test_path=tmp_path / "test", **keys))
    assert trained.bins == ["cat", "sat"]
    assert both.bins == both.plan.vocabulary == ["cat", "sat"]  # the test part did not save "rare"
    assert both.ids[2:] == ["test/a/1.txt", "test/b/2.txt"]
    assert both.counts.toarray()[2:].tolist() == [[1, 0], [0, 1]]
    assert both.plan == trained.plan
    # A model ignores the other words, which only lower `known_mass`.
    expected = {"a/1.txt": ([1, 0], 5), "b/2.txt": ([0, 1], 1)}
    assert predict(trained, tmp_path / "test") == expected


def test_reuters_keeps_modapte_stories_with_one_of_the_five_topics(write, tmp_path):
    def story(number, topics, split="TRAIN", has_topics="YES"):
        listed = "".join(f"<D>{topic}</D>" for topic in topics.split())
        return (
            f'<REUTERS TOPICS="{has_topics}" LEWISSPLIT="{split}" NEWID="{number}">\n'
            f"<TOPICS>{listed}</TOPICS><PLACES><D>crude</D></PLACES>"
            '<TEXT TYPE="BRIEF">&#2;<TITLE>Acme &lt;AB> café</TITLE>up</TEXT></REUTERS>\n'
        )

    stories = [story(10, "wheat grain", "TEST"), story(2, "earn"), story(3, "earn acq")]
    stories += [story(4, "earn", "NOT-USED"), story(5, "earn", has_topics="NO"), story(6, "tea")]
    write("reut2-000.sgm", "".join(stories).encode("latin-1"))
    dataset = read_dataset(Source("reuters", tmp_path, holdout="split"))
    assert (dataset.ids, dataset.labels) == (["2", "10"], ["earn", "grain"])
    assert dataset.is_test == [False, True]
    assert dataset.bins == ["ab", "acme", "café", "up"]


def test_webkb_has_four_classes_unless_others_are_named(write, tmp_path):
    for label in ("student", "course", "staff"):
        write(f"webkb/{label}/texas/http:^^a\r", f"Server: CERN\n\n<b>{label}</b>")
    dataset = read_dataset(Source("webkb", tmp_path, group="university"))
    assert dataset.labels == dataset.bins == ["course", "student"]
    assert dataset.groups == ["texas", "texas"]
    assert read_dataset(Source("webkb", tmp_path, classes=("staff",))).labels == ["staff"]


REVIEWS = 'id,text,site\nr1,"Good, ""very""\ngood",pos\nr2,bad,neg\nr3,,neg\n'


def test_a_table_of_documents(table, facts, reasons):
    dataset = table(REVIEWS, text="text")
    expected = ["r1", "r2"], ["bad", "good", "very"], ["pos", "neg"], [[0, 2, 1], [1, 0, 0]]
    assert facts(dataset) == expected
    assert list(reasons(dataset)) == ["r3"]


@pytest.mark.parametrize(
    ("name", "content", "sample"),
    [
        ("new.csv", "TEXT;id\ngood, good film;n1\n", "n1"),
        ("new.csv", "text\ngood; good, film\n", "0"),
        ("new.txt", 'id,text\nn1,"good, good film"\n', "n1"),
        ("new.txt", "Good, good film.", "new.txt"),
    ],
)
def test_new_documents_come_in_a_table_or_a_file(table, write, predict, name, content, sample):
    assert predict(table(REVIEWS, text="text"), write(name, content)) == {sample: ([0, 2, 0], 1)}


def test_a_quote_in_tsv_may_be_an_ordinary_character(table):
    dataset = table('site\ttext\na\t"Oh dear\nb\t"Fine" said she\n', text="text")
    assert dataset.counts.sum(axis=1).tolist() == [2, 3]


def test_no_header_semicolons_and_single_quotes(table, write, predict):
    content = "".join(f"'it''s; {w} {n}';{w}\n" for n, w in enumerate(("good", "bad") * 3))
    dataset = table(content, text=1, label=2, header=False, delimiter=";", quote="'")
    assert (dataset.labels, dataset.bins) == (["good", "bad"] * 3, ["bad", "good", "it"])
    assert predict(dataset, write("new.csv", "'bad; bad'\n")) == {"0": ([2, 0, 0], 0)}
    for keys in ({"text": 1, "label": 2}, {"text": "text", "label": "label"}):
        with pytest.raises(InputError, match=r"`header.*`delimiter`.*`quote`"):
            table(content, **keys)


@given(st.lists(st.text(st.characters(max_codepoint=127) | st.sampled_from("aZ "), max_size=30)))
def test_the_quick_split_of_ascii_finds_the_patterns_words_in_batches_of_any_size(texts):
    documents, options = list(enumerate(texts)), text_plan(Source("texts"))
    slow = count_words(documents, replace(options, token_pattern=f"(?:{options.token_pattern})"))
    with patch("hilbertian.readers.text.words._BATCH", 3):
        quick = count_words(documents, options)
    assert quick.bins == slow.bins
    np.testing.assert_array_equal(quick.counts.toarray(), slow.counts.toarray())
