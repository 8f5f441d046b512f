"""How the network's output and the lexical part make one cosine, in numpy and torch alike."""

from typing import Any, TypeVar

Array = TypeVar("Array", bound=Any)

MOST_DOUBT = 0.5


def blend(neural: Array, lexical: Array, lexical_weight: float) -> Array:
    """The cosine of two vectors that each have their lexical part appended."""
    blended: Array = neural * (1 - lexical_weight) + lexical * lexical_weight
    return blended


def discount(cosine: Array, evidence: Array, contrasts: Array | None) -> Array:
    """Less the doubt: the share of each text's vector that the other text lacks.

    `evidence` of a near miss is [pairs, 1 + kinds]: that of the unmatched tokens, and what each
    kind of contrast adds if the pair has it.
    """
    total = evidence[:, 0]
    if contrasts is not None:
        total = total + (evidence[:, 1:] * contrasts).sum(1)
    discounted: Array = cosine * (1 - MOST_DOUBT * total / (1 + total))
    return discounted
