"""From a table of alternatives to a saved model: what ``simfw learn`` does."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simfw.common.errors import InputError
from simfw.common.files import FilePath
from simfw.common.terminal import tell
from simfw.neural.alternatives import Alternatives
from simfw.neural.answers import Answers
from simfw.neural.decision_makers import DecisionMaker, Person, Recorded
from simfw.neural.domain import Domain
from simfw.neural.learning import learn
from simfw.neural.model import Model

if TYPE_CHECKING:
    from simfw.common.tables import TableSource


def learn_table(
    table: "TableSource | Alternatives",
    out: FilePath,
    *,
    answers: "TableSource | None" = None,
    ask: bool = False,
    invent: bool | None = None,
    minimise: Sequence[str] = (),
    maximise: Sequence[str] = (),
    method: str = "active",
    **options: Any,
) -> Model:
    """Learn a utility over the range of a table's alternatives, and save it as ``out``.

    A person at the terminal is asked, unless ``answers`` (see `Answers.read`) are given without
    ``ask``. Each answer is saved beside ``out``, in a file that ends in ``.answers.json``, and
    the same call resumes from it. Questions are about the table's rows or, with ``invent``, about
    made-up alternatives, as is the default for the published methods. The rest goes to `learn`.
    """
    alternatives = Alternatives.read(table)
    recorded = None if answers is None else Answers.read(answers, alternatives)
    _check_target(Path(out))
    who: DecisionMaker
    if recorded is None or ask:
        journal = Path(out).with_name(Path(out).name.removesuffix(".json") + ".answers.json")
        resumed = journal.exists()
        who = Person(alternatives, answers=recorded, journal=journal)
        if resumed:
            tell(f"Going on from the answers in {journal}. To start afresh, delete that file.")
    else:
        who = Recorded(recorded)
    known, criteria = who.answers, alternatives.criteria
    domain = Domain.around(
        np.vstack([alternatives.values, known.first, known.second]),
        criteria,
        minimise=minimise,
        maximise=maximise,
    )
    if invent is None:
        invent = method.strip().casefold() != "active"
    model = learn(who, domain, method, about=None if invent else alternatives.values, **options)
    model.save(out)
    return model


def _check_target(out: Path) -> None:
    """A model replaces only an earlier model, never a table or answers named by mistake."""
    if out.is_dir() or (out.exists() and out.stat().st_size):
        try:
            Model.load(out)
        except InputError:
            raise InputError(
                f"{out} exists and is not a model. Choose another name, or delete it first."
            ) from None
