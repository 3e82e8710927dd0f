"""Triton's compiler, as far as TTIR. Heddle compiles that when it is first launched."""

import importlib
import re
from typing import Any, ClassVar

from triton._C.libtriton import ir, passes
from triton.backends.compiler import BaseBackend, GPUTarget

from .. import __version__
from .._diagnostics import Diagnostic, Error
from ._settings import Settings

_VENDORS = {"cuda": ("nvidia", "CUDABackend"), "hip": ("amd", "HIPBackend")}


def with_attributes(ttir: str, *attributes: str) -> str:
    """Gives the module more of them."""
    listed = ", ".join(attributes)
    opening = re.compile(r"^module (attributes \{|\{)", re.MULTILINE)
    return opening.sub(
        lambda found: f"module attributes {{{listed}" + ("} {" if found[1] == "{" else ", "),
        ttir,
        count=1,
    )


def _simplify(module: Any, metadata: dict[str, Any], options: Any) -> str:
    manager = ir.pass_manager(module.context)
    for add in (
        passes.common.add_inliner,
        passes.common.add_canonicalizer,
        passes.ttir.add_combine,
        passes.common.add_cse,
        passes.common.add_symbol_dce,
        passes.ttir.add_loop_unroll,
    ):
        add(manager)
    manager.run(module, "make_ttir")
    metadata.update(name=module.get_entry_func_name(), shared=0)
    attributes = [
        f'"ttg.num-warps" = {options.num_warps} : i32',
        f"tt.num_stages = {options.num_stages} : i32",
    ]
    if not options.enable_fp_fusion:
        attributes.append("heddle.no_fp_fusion")
    return with_attributes(str(module), *attributes)


class Compiler(BaseBackend):  # type: ignore[misc]
    """The vendor's own back end supplies the options and the library, which kernels count on."""

    settings: ClassVar[Settings]
    binary_ext = "mlir"

    def __init__(self, target: GPUTarget) -> None:
        super().__init__(target)
        package, name = _VENDORS[self.settings.vendor_target.backend]
        vendor = getattr(importlib.import_module(f"triton.backends.{package}.compiler"), name)
        self._vendor = vendor(self.settings.vendor_target)

    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return bool(target.backend == Compiler.settings.platform)

    def hash(self) -> str:
        # With `sanitize`, autotuning tries every config, so it must not find an earlier choice.
        return f"heddle-{__version__}-{self.target}-{self.settings.sanitize}"

    def parse_options(self, options: dict[str, Any]) -> Any:
        return self._vendor.parse_options(options)

    def add_stages(self, stages: dict[str, Any], options: Any, language: Any) -> None:
        if language.name != "TRITON":
            raise Error(
                [
                    Diagnostic(
                        "error", "unsupported", "Heddle runs Triton's kernels, but not Gluon's"
                    )
                ]
            )
        stages["ttir"] = lambda module, metadata: _simplify(module, metadata, options)
        stages[self.binary_ext] = lambda ttir, metadata: ttir.encode()

    def load_dialects(self, context: Any) -> None:
        self._vendor.load_dialects(context)

    def get_module_map(self) -> Any:
        return self._vendor.get_module_map()

    def get_codegen_implementation(self, options: Any) -> Any:
        return self._vendor.get_codegen_implementation(options)

    def pack_metadata(self, metadata: Any) -> None:
        return None
