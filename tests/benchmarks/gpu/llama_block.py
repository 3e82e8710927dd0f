"""A whole transformer block of Llama-3-8B's size, for models.py."""

from model_shapes import Case
from torch.nn import functional


def llama_block(tokens=4096, width=4096, joined=6144, hidden=14336):
    """On tensors, as a front end would write it. A sum of two slices stands for attention."""
    weights = [(joined, width), (width, width), (hidden, width), (hidden, width), (width, hidden)]
    shapes = [(tokens, width), (width,), *weights, (tokens, width)]
    lines = ["%zero = arith.constant 0.0 : bf16", "%one = arith.constant 1.0 : f32"]
    lines += ["%nothing = arith.constant 0.0 : f32", "%epsilon = arith.constant 1.0e-6 : f32"]
    lines += [f"%share = arith.constant {1 / width:e} : f32"]
    types = {}
    whole, row, column = (f"affine_map<(i, j) -> ({each})>" for each in ("i, j", "i", "j"))

    def define(text, shape, element="bf16"):
        name, type = f"%t{len(types)}", f"tensor<{'x'.join(map(str, shape))}x{element}>"
        lines.append(f"{name} = {text.replace('TYPE', type)}")
        types[name] = type
        return name

    def listed(*names):
        return f"{', '.join(names)} : {', '.join(types[name] for name in names)}"

    def filled(shape, value="%zero : bf16"):
        element = value.split()[-1]
        empty = define("tensor.empty() : TYPE", shape, element)
        return define(f"linalg.fill ins({value}) outs({listed(empty)}) -> TYPE", shape, element)

    def linear(x, w, outputs):
        maps = ", ".join(f"affine_map<(m, n, k) -> ({each})>" for each in ("m, k", "n, k", "m, n"))
        op = f"linalg.matmul indexing_maps = [{maps}] ins({listed(x, w)})"
        return define(f"{op} outs({listed(filled((tokens, outputs)))}) -> TYPE", (tokens, outputs))

    def generic(inputs, maps, body, columns):
        """`body` computes %r in f32, from %a, %b and %c. With no `columns` it sums rows into %out."""
        shape, element = ((tokens, columns), "bf16") if columns else ((tokens,), "f32")
        out = filled(shape, "%zero : bf16" if columns else "%nothing : f32")
        arguments, widening = [], ""
        for name, value in zip("abc", inputs, strict=False):
            is_narrow = "bf16" in types[value]
            arguments.append(f"%narrow_{name}: bf16" if is_narrow else f"%{name}: f32")
            widening += f"%{name} = arith.extf %narrow_{name} : bf16 to f32\n" * is_narrow
        end = "%y = arith.truncf %r : f32 to bf16" if columns else "%y = arith.addf %out, %r : f32"
        text = f"""linalg.generic {{indexing_maps = [{", ".join(maps)}, {whole if columns else row}],
            iterator_types = ["parallel", "{"parallel" if columns else "reduction"}"]}}
            ins({listed(*inputs)}) outs({listed(out)}) {{
          ^bb0({", ".join(arguments)}, %out: {element}):
            {widening}{body}
            {end}
            linalg.yield %y : {element}
          }} -> TYPE"""
        return define(text, shape, element)

    def add(x, y):
        return generic([x, y], [whole] * 2, "%r = arith.addf %a, %b : f32", width)

    def norm(x):
        sums = generic([x], [whole], "%r = arith.mulf %a, %a : f32", None)
        body = """%mean = math.fma %b, %share, %epsilon : f32
            %scale = math.rsqrt %mean : f32
            %normed = arith.mulf %a, %scale : f32
            %r = arith.mulf %normed, %c : f32"""
        return generic([x, sums, gain], [whole, row, column], body, width)

    x, gain, to_qkv, to_out, to_gate, to_up, to_down = (
        define(f"bufferization.to_tensor %x{at} restrict : !x{at} to TYPE", shape)
        for at, shape in enumerate(shapes[:-1])
    )
    qkv = linear(norm(x), to_qkv, joined)
    slices = [
        define(
            f"tensor.extract_slice {qkv}[0, {start}] [{tokens}, {width}] [1, 1] : {types[qkv]} to TYPE",
            (tokens, width),
        )
        for start in (0, joined - width)
    ]
    x = add(x, linear(add(*slices), to_out, width))
    normed = norm(x)
    silu = """%negated = arith.negf %a : f32
            %power = math.exp %negated : f32
            %divisor = arith.addf %power, %one : f32
            %gated = arith.divf %a, %divisor : f32
            %r = arith.mulf %gated, %b : f32"""
    both = [linear(normed, each, hidden) for each in (to_gate, to_up)]
    y = add(x, linear(generic(both, [whole] * 2, silu, hidden), to_down, width))
    lines.append(
        f"bufferization.materialize_in_destination {y} in restrict writable %x7 : ({types[y]}, !x7) -> ()"
    )

    def peer(x, gain, to_qkv, to_out, to_gate, to_up, to_down):
        qkv = functional.rms_norm(x, gain.shape, gain, 1e-6) @ to_qkv.T
        x = x + (qkv[:, :width] + qkv[:, -width:]) @ to_out.T
        normed = functional.rms_norm(x, gain.shape, gain, 1e-6)
        return x + (functional.silu(normed @ to_gate.T) * (normed @ to_up.T)) @ to_down.T

    return Case("block", f"Llama-3-8B block, {tokens} tokens", shapes, "\n".join(lines), peer)
