"""How the network's output and the lexical part make one cosine, in numpy and torch alike."""

from typing import Any, TypeVar

Array = TypeVar("Array", bound=Any)


def blend(neural: Array, lexical: Array, lexical_weight: float) -> Array:
    """The cosine of two vectors that each have their lexical part appended."""
    blended: Array = neural * (1 - lexical_weight) + lexical * lexical_weight
    return blended


def discount(cosine: Array, doubt: Array) -> Array:
    """Doubt is the share of each text's vector that the other text lacks."""
    discounted: Array = cosine * (1 - doubt)
    return discounted
