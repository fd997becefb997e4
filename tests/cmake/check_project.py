"""check_project.py CMAKE OPTION...: tile2cu_sources follows a target's settings and headers."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

cmake, *options = sys.argv[1:]

with tempfile.TemporaryDirectory(prefix="with space ") as folder:
    project, build = Path(folder, "project"), Path(folder, "build")
    shutil.copytree(Path(__file__).with_name("project"), project)
    subprocess.run([cmake, "-S", project, "-B", build, *options], check=True)

    def run_build():
        result = subprocess.run([cmake, "--build", build], stdout=subprocess.PIPE, text=True)
        print(result.stdout)
        assert result.returncode == 0
        return result.stdout

    generated = build / "fill.tile2cu" / "fill.cu"
    assert "Translating fill.cu (gpu, sm_80,sm_90a)" in run_build()
    assert "5321" in generated.read_text()
    assert "Translating" not in run_build()

    header = project / "include" / "settings.h"
    header.write_text(header.read_text().replace("1000", "2000"))
    run_build()
    assert "6321" in generated.read_text()
