# ruff: noqa: F821 (lit provides `config`)
import os
import shutil
import sysconfig

import lit.formats

config.name = "opsdialect"
config.test_format = lit.formats.ShTest()
config.test_source_root = os.path.dirname(__file__)
config.suffixes = [".mlir"]

# The commands and filecheck lie beside the Python that runs lit, whether or not its environment is activated.
config.environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), config.environment["PATH"]])
config.environment["OPSDIALECT_VERIFY"] = "1"
if "PYTHONPATH" in os.environ:  # it may choose the checkout under test
    config.environment["PYTHONPATH"] = os.environ["PYTHONPATH"]

for feature, names in {"ptxas": ["ptxas"], "mlir-opt": ["mlir-opt-19", "mlir-opt"]}.items():
    if found := next(filter(None, map(shutil.which, names)), None):
        config.available_features.add(feature)
        config.substitutions.append((f"%{feature}", found))

# Through the generic form and back, so that both printers and both parsers are tested.
config.substitutions.append(("%roundtrip", "opsdialect-opt %s --print-op-generic | opsdialect-opt"))
config.substitutions.append(
    ("%diagnose", "opsdialect-opt %s --split-input-file --parsing-diagnostics --verify-diagnostics")
)
