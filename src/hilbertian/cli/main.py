"""The `hilbertian` command."""

import gc
import os
import sys
from argparse import ArgumentParser
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path

from hilbertian import __version__
from hilbertian.errors import InputError, Terminated
from hilbertian.installation import PRESETS


def parser() -> ArgumentParser:
    top = ArgumentParser(
        prog="hilbertian", description="Learn from samples that are distributions."
    )
    top.add_argument("--version", action="version", version=f"hilbertian {__version__}")
    commands = top.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, epilog: str | None = None) -> ArgumentParser:
        # Abbreviations would swallow Snakemake's options, and break when an option is added.
        return commands.add_parser(
            name, help=summary, description=summary, allow_abbrev=False, epilog=epilog
        )

    init = command("init", "Write a commented DIR/config.yaml.")
    init.add_argument("folder", metavar="DIR", type=Path)
    start = init.add_mutually_exclusive_group()
    start.add_argument("--preset", choices=sorted(PRESETS), help="default: demo")
    start.add_argument(
        "--from",
        dest="data",
        metavar="PATH",
        type=Path,
        action="append",
        help="your own data; repeat it for a table of each cohort",
    )
    init.add_argument(
        "--metadata",
        metavar="FILE",
        type=Path,
        action="append",
        help="with --from: samples' labels; one file for all tables, or one for each",
    )
    init.add_argument(
        "--class",
        dest="classes",
        metavar="NAME[=LABEL,…]",
        action="append",
        help="with --from: a class, and the labels that it merges; repeat it for each class",
    )
    init.add_argument("--label", metavar="COLUMN", help="with --from: the column of labels")
    init.add_argument("--id", metavar="COLUMN", help="with --from: the column of the samples' ids")
    init.add_argument(
        "--task",
        choices=["classification", "regression", "survival"],
        help="with --from: what the labels are",
    )
    init.add_argument(
        "--event", metavar="COLUMN", help="with --from, for survival: whether the event was seen"
    )
    init.add_argument(
        "--format", choices=["table", "points", "sequences"], help="with --from, if it is not found"
    )

    run = command(
        "run",
        "Run the workflow, redoing only what changed.",
        epilog="Other options go to Snakemake: -n for a dry run, --profile slurm for a cluster.",
    )
    run.add_argument("config", metavar="CONFIG")
    run.add_argument("--cores", "-c", metavar="N", help="default: all")

    predict = command("predict", "Label new raw input, as CSV on standard output.")
    evaluate = command("evaluate", "Test a saved model on labelled data.")
    for each in (predict, evaluate):
        each.add_argument("model_path", metavar="MODEL", type=Path)
        each.add_argument(
            "input_path", metavar="INPUT", type=Path, help="a file, folder or archive"
        )
        each.add_argument(
            "--view",
            dest="views",
            metavar="NAME=PATH",
            action="append",
            default=[],
            help="a further view of the samples",
        )
        each.add_argument("--metadata", metavar="FILE", type=Path, help="a table about the samples")
        each.add_argument("--cores", "-c", metavar="N", type=int, default=-1, help="default: all")
    evaluate.add_argument("--label", metavar="COLUMN", help="default: the column that training had")
    evaluate.add_argument("--event", metavar="COLUMN", help="in survival; default: as in training")
    evaluate.add_argument("--id", metavar="COLUMN", help="the ids; default: as in training")
    evaluate.add_argument(
        "--group", metavar="COLUMN", help="the samples' subjects, or none; default: as in training"
    )
    evaluate.add_argument(
        "--where",
        metavar="COLUMN=VALUE",
        action="append",
        default=[],
        help="test only on such samples; repeat it for further values or columns",
    )
    evaluate.add_argument("--out", metavar="DIR", type=Path, required=True, help="for the results")
    predict.add_argument(
        "--explain", metavar="FILE", type=Path, help="write each bin's contribution"
    )
    predict.add_argument(
        "--at", metavar="TIME", type=float, help="in survival: add the chance of no event by then"
    )
    predict.add_argument(
        "--details", action="store_true", help="add how unlike the training data each sample is"
    )

    cache = command("cache", "List the sizes of a project's cache.")
    cache.add_argument("path", metavar="CONFIG", type=Path)
    cache.add_argument("--prune", action="store_true", help="remove what no project uses")
    cache.add_argument(
        "--forget-missing",
        action="store_true",
        help="with --prune: also what only projects use whose results folder is gone",
    )
    return top


def main() -> int:
    # At its default of 700, the collector would walk the heap of modules hundreds of times.
    gc.set_threshold(100_000)
    # The work has threads of its own, and BLAS's would spin on every core while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, TextIOWrapper):  # the result files' encoding, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        return _dispatch(sys.argv[1:])
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
    except BrokenPipeError:  # as in `hilbertian predict … | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"Error: {place}{error.strerror or error}.", file=sys.stderr)
    except Terminated:
        print("Stopped by SIGTERM. The same command goes on from here.", file=sys.stderr)
        return 143
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 1


def _dispatch(words: list[str]) -> int:
    arguments, options = parser().parse_known_args(words)
    if arguments.command == "run":
        from hilbertian.cli.run import run

        is_late = options and words.index(options[0]) < words.index(arguments.config)
        if is_late and not Path(arguments.config).is_file():
            raise InputError("Give CONFIG first, and Snakemake's options after it.")
        return run(Path(arguments.config), arguments.cores, options)
    given = vars(parser().parse_args(words))
    command = given.pop("command")
    getattr(import_module(f"hilbertian.cli.{command}"), command)(**given)
    return 0
