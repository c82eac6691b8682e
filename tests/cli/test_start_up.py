import subprocess
import sys


def test_the_command_line_loads_no_large_library_before_it_knows_the_command():
    code = "import sys, raybench._cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "pyarrow", "pydantic", "torch"} & set(loaded)
