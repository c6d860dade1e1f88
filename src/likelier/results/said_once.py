"""What several results say, with each sentence once, and the names of those that say it."""

from collections.abc import Iterable

from likelier.core.words import results_named


class SaidOnce:
    """From each result's name and sentences. `owners` has the names for each sentence, in order."""

    def __init__(self, said: Iterable[tuple[str, Iterable[str]]]) -> None:
        self.everyone: set[str] = set()
        self.owners: dict[str, dict[str, None]] = {}
        for name, sentences in said:
            self.everyone.add(name)
            for sentence in filter(None, sentences):
                self.owners.setdefault(sentence, {})[name] = None

    def attributed(self, sentence: str, form: str = "[{}] {}", most: int = 6) -> str:
        """After the names of its results, unless it is true of them all."""
        names = self.owners[sentence]
        if len(names) == len(self.everyone):
            return sentence
        return form.format(results_named(names, self.everyone, most), sentence)
