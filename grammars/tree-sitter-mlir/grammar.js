// MLIR in any dialect.
//
// Each op defines its own syntax, so no grammar can know them all. This one knows what they share:
// results, a name, then balanced brackets, typed tokens and regions in any order. src/scanner.c
// answers the two questions that this leaves open: where an op ends, and which `{` opens a region.

const BARE = /[a-zA-Z_][\w$.]*/;
const SUFFIX = /\d+|[a-zA-Z$._-][\w$.-]*/;
const STRING = /"([^"\\\n]|\\.)*"/;

const FUNCTION_OPS =
  /(func|gpu|llvm|spirv|async|emitc|ml_program|util|tt)\.func|transform\.named_sequence/;

// While a line is being typed, its open bracket must not take the rest of the file with it.
const close = ($, bracket) => choice(bracket, $.unclosed);

export default grammar({
  name: "mlir",

  extras: ($) => [/[\s\uFEFF]/, $.comment],
  word: ($) => $.keyword,
  // The last one is never produced. Where it is allowed, the scanner leaves a `{` alone.
  externals: ($) => [$._end, $._region_start, $.unclosed, $._expecting_dictionary],

  rules: {
    source_file: ($) => repeat(choice($._statement, $.alias_definition, $.file_metadata)),

    _statement: ($) => choice($.function, $.operation),

    alias_definition: ($) =>
      seq(field("name", choice($.attribute_name, $.type_name)), "=", $._tail),

    operation: ($) =>
      seq(
        optional(field("results", $.results)),
        field("name", choice(alias($.keyword, $.op_name), alias($.string, $.op_name))),
        $._tail,
      ),

    function: ($) =>
      seq(
        alias(FUNCTION_OPS, $.op_name),
        repeat($.keyword),
        field("name", $.symbol),
        field("parameters", $.parentheses),
        $._tail,
      ),

    _tail: ($) => seq(repeat(choice($._term, ",", $.region, $.attributes)), $._end),

    results: ($) => seq($._result, repeat(seq(",", $._result)), "="),
    _result: ($) => seq($.value, optional(seq(":", $.number))),

    region: ($) => seq(alias($._region_start, "{"), repeat($._statement), repeat($.block), "}"),

    block: ($) =>
      seq(
        field("label", $.label),
        optional(field("parameters", $.parentheses)),
        ":",
        repeat($._statement),
      ),

    attributes: ($) =>
      prec.right(1, seq("attributes", optional(choice($.dictionary, $._expecting_dictionary)))),

    dictionary: ($) => seq("{", optional($.entry), repeat(seq(",", optional($.entry))), "}"),
    entry: ($) => seq(choice(field("name", $.key), $._term), repeat($._term)),

    parentheses: ($) => seq("(", repeat(choice($._term, ",", $.region, ">=", "<=")), close($, ")")),
    brackets: ($) => seq("[", repeat($._item), close($, "]")),
    angles: ($) => seq("<", repeat($._item), close($, ">")),
    _item: ($) => choice($._term, ","),

    _term: ($) =>
      choice(
        $.value,
        $.result_number,
        $.label,
        $.symbol,
        $.type,
        $.attribute,
        $.dimensions,
        $.number,
        $.string,
        $.keyword,
        $.parentheses,
        $.brackets,
        $.angles,
        $.dictionary,
        $.operator,
        "=",
        ":",
      ),

    type: ($) =>
      choice(
        $.builtin_type,
        prec.right(
          seq(choice(alias($._container, $.builtin_type), $.type_name), optional($.angles)),
        ),
      ),
    attribute: ($) =>
      prec.right(seq(choice($.builtin_attribute, $.attribute_name), optional($.angles))),

    builtin_type: () => /[su]?i\d+|(bf|tf|f)\d+(E\d+M\d+[A-Z0-9]*)?|index|none/,
    _container: () => /tensor|memref|vector|complex|tuple/,
    builtin_attribute: () => /dense|dense_resource|sparse|array|strided|affine_map|affine_set/,
    type_name: () => token(seq("!", SUFFIX)),
    attribute_name: () => token(seq("#", SUFFIX)),
    result_number: () => token.immediate(prec(1, /#\d+/)),
    value: () => token(seq("%", SUFFIX)),
    label: () => token(seq("^", SUFFIX)),
    symbol: () => token(seq("@", choice(BARE, STRING))),
    dimensions: () => /((\d+|\?|\*|\[\d+\])x)+/,
    number: () => /0x[\da-fA-F]+|\d+(\.\d*([eE][+-]?\d+)?)?/,
    string: () => STRING,
    key: () => token(prec(1, BARE)),
    keyword: () => BARE,
    operator: () => /->|::|\.\.\.|==|[-+*/|?]/,
    comment: () => /\/\/[^\r\n]*/,
    file_metadata: () => /\{-#([^#]|#+[^#-]|#+-[^}])*#+-\}/,
  },
});
