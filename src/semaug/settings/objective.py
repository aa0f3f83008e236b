"""The settings of what a training minimises."""

import re
from pathlib import Path
from symtable import symtable
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator
from xxhash import xxh3_64_hexdigest

from semaug.settings.section import Count, Later, Section, Weight

WEIGHTS = ("lambda1", "lambda2", "gamma")  # of Eq. 2
SCN_ONLY = (*WEIGHTS, "anneal")


class OwnTerm(Section):
    """A user's subclass of `training.terms.Term`, in a file of the working folder."""

    name: str  # module:class
    weight: Weight
    digest: str  # of the file when the config was read, so that other code makes another key


def read_term(name: str) -> tuple[str, bytes, str]:
    """The file that `module:class` names, its code and its digest."""
    if not (parts := re.fullmatch(r"(\w+(?:\.\w+)*):(\w+)", name)):
        raise ValueError(f"a term is named as module:class, such as my_terms:Norm, not {name!r}")
    file = parts[1].replace(".", "/") + ".py"
    try:
        code = Path(file).read_bytes()
        defined = symtable(code, file, "exec").get_identifiers()  # type: ignore[arg-type]
    except (OSError, SyntaxError) as error:
        raise ValueError(f"{name} needs {file} in the working folder, which cannot be read: {error}") from None
    if parts[2] not in defined:
        raise ValueError(f"{file} defines no {parts[2]}")
    return file, code, xxh3_64_hexdigest(code)


def _with_digests(terms: Any) -> Any:
    """A config maps names to weights. A saved job has a list, whose digests stand."""
    if not isinstance(terms, dict):
        return terms
    return [{"name": name, "weight": terms[name], "digest": read_term(str(name))[2]} for name in sorted(terms, key=str)]


class Objective(Section):
    """The views of a pair, and the terms that are added to their cross-entropy."""

    scn: bool = False  # Eq. 2, whose views are a real and a synthetic source
    lambda1: Weight = 0.5  # of the real source
    lambda2: Weight = 0.5  # of the synthetic source
    gamma: Weight = 1.0  # the final weight of the SCN's KL
    anneal: Count | None = None  # updates until then; by default a quarter of them, 10,000 at most
    consistency: Weight = 0.0  # of the KL between the two views' predictions, as in R-Drop
    simcut: Annotated[Weight, Later(0.0)] = 0.0  # of the KL to a pass with some words cut out
    cutoff: Annotated[float, Field(gt=0, lt=1), Later(0.05)] = 0.05  # the share of those words
    terms: Annotated[tuple[OwnTerm, ...], BeforeValidator(_with_digests)] = ()

    @property
    def views(self) -> int:
        """How often each pair is scored by the cross-entropy."""
        return 2 if self.scn or self.consistency else 1

    @property
    def passes(self) -> int:
        """The views, and SimCut's cut copy of each."""
        return self.views * (2 if self.simcut else 1)

    @model_validator(mode="after")
    def _check_scn(self) -> Self:
        for key in () if self.scn else SCN_ONLY:
            if getattr(self, key) != Objective.model_fields[key].default:
                raise ValueError(f"'{key}' belongs to the scn objective, and would change nothing without it")
        if self.simcut and self.scn:
            raise ValueError("simcut and scn cannot be combined")
        if not self.lambda1 + self.lambda2:
            raise ValueError("lambda1 and lambda2 are both 0, so nothing would learn to translate")
        return self
