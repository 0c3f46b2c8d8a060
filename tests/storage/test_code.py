import pytest

from pace_storage.code import code_digest

SAMPLE = """
class Rule(Base):
    async def horizon(self, chunk, /, *, limit: int = 0, **more) -> int:
        match chunk:
            case [first, *_] if first is not None:
                return {**more, "π": f"{limit:>{first}} of {first!r:.2f}" "!" f"{limit=}"}
        with open(b"x") as file:
            return [u"row" for row in file if lambda: -1.5e3j]
"""


def test_comments_docstrings_and_layout_make_no_difference():
    plain = b"def f(x):\n    return g(x, 'a')\nLIMIT = 3\n"
    dressed = b'"""Doc."""\ndef f(x):  # why\n\t"""Doc."""\n\treturn (g(x,\n "a",))\n\nLIMIT = 0x3\n"""Doc."""\n'
    assert code_digest(plain) == code_digest(dressed) == code_digest(b"\xef\xbb\xbf" + plain.replace(b"\n", b"\r\n"))


def test_every_change_of_meaning_makes_one():
    values = ["0", "0.0", "False", "None", "''", "b''", "'0'", "'node'", "[]", "()", "[[], 0]", "[[0]]", "[0, []]"]
    values += ["a - b", "b - a", "a - b - c", "a - (b - c)", "a[0:]", "a[:0]", "f(a=b)", "f(**b)", "f'{a}'", "f'{a!r}'"]
    sources = [f"x = {value}" for value in values] + ["if a:\n b\nc", "if a:\n b\n c", "if a:\n b\nelse:\n c", "(", "["]
    assert len({code_digest(source.encode()) for source in sources}) == len(sources)


def test_the_digest_is_the_same_on_every_version_of_python():
    assert code_digest(SAMPLE.encode())[:16] == "09ae03fb4f04ff53"


@pytest.mark.parametrize("source", [b"x = " + b" + ".join([b"a"] * 900), b"x = '\\d'", b"\0", b""])
@pytest.mark.filterwarnings("error")
def test_awkward_files_are_hashed_quietly(source):
    assert len(code_digest(source)) == 64
