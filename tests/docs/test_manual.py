"""Runs the manual's examples, and follows its links."""

import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
# Its examples need other libraries. tests/engines makes the same calls.
NEEDS_ENGINES = "embedding.md"


def examples(language):
    for page in PAGES:
        text = page.read_text()
        for match in re.finditer(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            if page.name != NEEDS_ENGINES:
                yield page, text.count("\n", 0, match.start(1)) + 1, match[1]


def test_the_cpp_examples_compile_and_run(tmp_path):
    program = '#include "surroundings.hpp"\n'
    calls = ""
    for number, (page, line, code) in enumerate(examples("cpp")):
        program += f"struct Example{number} : Surroundings {{ void run() {{\n"
        program += f'#line {line} "{page}"\n{re.sub("#include.*", "", code)}}} }};\n'
        calls += f"Example{number}().run();"
    assert calls.count(";") > 10
    main = f"int main(int, char** given) {{ ovl::Core().register_plugin(given[1]); {calls} }}"
    (tmp_path / "examples.cpp").write_text(program + main)
    libraries = os.environ["LIBRARIES"]
    flags = ["-std=c++20", f"-I{HERE}", f"-I{ROOT / 'include'}", f"-L{libraries}"]
    flags += [f"-Wl,-rpath,{libraries}", "-lopenvino_like_io", "-lopenvino_like_runtime"]
    subprocess.run([os.environ["CXX"], "examples.cpp", *flags], cwd=tmp_path, check=True)
    subprocess.run(["./a.out", os.environ["FAKE_CUDA"]], cwd=tmp_path, check=True)


@pytest.mark.parametrize(("page", "line", "code"), list(examples("python")))
def test_a_python_example_runs(page, line, code):
    exec(compile("\n" * (line - 1) + code, page, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
