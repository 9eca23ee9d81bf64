"""Finding a dialect's vocabulary, which is imported when it is first needed."""

from functools import cache

from skerry.build.vocabulary import Vocabulary


@cache
def vocabulary_of(dialect: str) -> Vocabulary:
    if dialect in ("chlo", "mhlo", "stablehlo"):
        from skerry.build.hlo import HloVocabulary

        return HloVocabulary()
    if dialect == "tf":
        from skerry.build.tf import TfVocabulary

        return TfVocabulary()
    return Vocabulary()
