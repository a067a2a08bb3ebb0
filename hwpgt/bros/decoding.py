"""From the heads' scores to chains of words."""

from collections.abc import Iterable, Sequence

Chain = list[int]


def chains_of(n_words: int, steps: Iterable[tuple[float, int, int]]) -> list[Chain]:
    """SPADE: join words by their (chance, word, next word), the surest first.

    A step that would fork a chain or close a loop is passed over, so each word is in one chain.
    """
    following: dict[int, int] = {}
    first_of_last = {word: word for word in range(n_words)}
    last_of_first = dict(first_of_last)
    for _, word, next_word in sorted(steps, reverse=True):
        if next_word in last_of_first and first_of_last.get(word, next_word) != next_word:
            following[word] = next_word
            first, last = first_of_last.pop(word), last_of_first.pop(next_word)
            first_of_last[last], last_of_first[first] = first, last
    chains = [[first] for first in sorted(last_of_first)]
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return chains


def runs_of(tags: Sequence[int]) -> list[Chain]:
    """BIO: an I (odd) goes on with the word before it if their classes agree."""
    runs: list[Chain] = []
    for word, tag in enumerate(tags):
        if word and tag % 2 and tag // 2 == tags[word - 1] // 2:
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs
