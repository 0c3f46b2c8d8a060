"""How the stages of a sweep report what they do."""


class Progress:
    """Reports nothing. `runners.cli.console` has the one that prints."""

    def expect(self, stage: str, more: int) -> None: ...

    def advance(self, stage: str) -> None: ...

    def say(self, text: str) -> None: ...

    def note(self, text: str) -> None:
        """Say it once, however many tasks it holds for."""

    def warn(self, text: str) -> None: ...
