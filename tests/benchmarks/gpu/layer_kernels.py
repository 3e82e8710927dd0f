"""The kernels of layers.py: files, and edits of the examples."""

from pathlib import Path

from variations import edited, example

VIEW = "memref<?x128xbf16, strided<[?, 1], offset: ?>>"


def attention():
    return example("attention").partition("\n// The definition")[0] + "}"


def attention_d64(stages=3):
    out = "tensor<128x64xf32>"
    return edited(
        attention(),
        ("?x?x128xbf16", "?x?x64xbf16"),
        ("memref<128x128xbf16", "memref<128x64xbf16"),
        ("0.127517431", "0.180336880"),
        ("%one = ", f"%no_out = arith.constant dense<0.0> : {out}\n    %one = "),
        ("%acc = %zero,", "%acc = %no_out,"),
        ("(!tile, !rows, !rows)", f"({out}, !rows, !rows)"),
        ("%new_sum : !tile", f"%new_sum : {out}"),
        *((f"%{name} along 1 : !rows to !tile", f"%{name} along 1 : !rows to {out}") for name in ("fade", "inverse")),
        *((f"%{name} : !tile", f"%{name} : {out}") for name in ("fades", "inverses")),
        ("!narrow, !stage -> !tile", f"!narrow, !stage -> {out}"),
        ("%mean : !tile to !narrow", f"%mean : {out} to tensor<128x64xbf16>"),
        ("!narrow to !heads", "tensor<128x64xbf16> to !heads"),
        ("tile.stages = 2", f"tile.stages = {stages}"),
    )  # fmt: skip


def attention_gqa():
    shared = """%heads = memref.dim %q, %c0 : !heads
    %groups = memref.dim %k, %c0 : !heads
    %in_group = arith.divui %heads, %groups : index
    %group = arith.divui %head, %in_group : index
    %sq = """
    return edited(attention(), ("%sq = ", shared), *((f"%{x}[%head", f"%{x}[%group") for x in "kv"))


def attention_bshd_view():
    """The arrays are batch x tokens x heads x 128."""
    views = "".join(
        f"""%{x}_tokens = memref.dim %{x}, %c1 : !heads
    %{x}_view = memref.subview %{x}[%batch, 0, %head, 0] [1, %{x}_tokens, 1, 128] [1, 1, 1, 1] : !heads to {VIEW}
    """
        for x in "qkvo"
    )
    return edited(
        attention(),
        ("?x?x128xbf16", "?x?x?x128xbf16"),
        ("%sq = ", f"%batch = gpu.block_id z\n    {views}%sq = "),
        *((f"%{x}[%head, ", f"%{x}_view[") for x in "qkvo"),
        ("!heads to !stage", f"{VIEW} to !stage"),
        ("!narrow to !heads", f"!narrow to {VIEW}"),
        ("%heads = memref.dim %q, %c0 : !heads", """%c2 = arith.constant 2 : index
  %batch = memref.dim %q, %c0 : !heads
  %heads = memref.dim %q, %c2 : !heads"""),
        ("%heads, %c1)", "%heads, %batch)"),
    )  # fmt: skip


def attention_backward():
    return example("attention_training")


def text(name):
    file = Path(__file__).parent / f"layers/{name}.mlir"
    return file.read_text() if file.exists() else globals()[name]()
