// Scripts for Heddle's REPL: statements, `:` commands, and MLIR, which queries/injections.scm
// hands to the MLIR grammar.

const list = (item) => optional(seq(item, repeat(seq(",", item)), optional(",")));

export default grammar({
  name: "heddle",

  extras: ($) => [/[\s\uFEFF]/, $.comment],
  externals: ($) => [$.mlir, $._line_end],

  rules: {
    script: ($) => seq(optional($.shebang), repeat(seq($._line, $._line_end))),
    _line: ($) => choice($.mlir, $.command, $.assignment, $._expression),

    // Each command reads its operands in its own way: as paths, pipelines or expressions.
    command: ($) =>
      seq(
        field("name", $.command_name),
        repeat(choice($.word, $.string, $.number, $.shape, $.punctuation)),
      ),

    assignment: ($) =>
      seq(
        field("target", $._expression),
        repeat(seq(",", field("target", $._expression))),
        "=",
        field("value", $._expression),
      ),

    _expression: ($) =>
      choice(
        $.name,
        $.number,
        $.string,
        $.shape,
        $.list,
        $.tuple,
        $.call,
        $.subscript,
        $.negation,
        $.arithmetic,
      ),

    call: ($) =>
      prec(
        5,
        seq(
          field("function", choice($.name, $.nested_name)),
          optional(field("launch", $.launch)),
          field("arguments", $.arguments),
        ),
      ),
    launch: ($) => seq("<<<", list($._argument), ">>>"),
    arguments: ($) => seq("(", list($._argument), ")"),
    _argument: ($) => choice($._expression, $.keyword_argument),
    keyword_argument: ($) => seq(field("name", $.name), "=", field("value", $._expression)),

    list: ($) =>
      prec.right(
        seq("[", list($._expression), "]", optional(seq(":", alias($.name, $.element_type)))),
      ),
    tuple: ($) => seq("(", list($._expression), ")"),
    subscript: ($) => prec(4, seq($._expression, "[", list(choice($._expression, $.slice)), "]")),
    slice: ($) => seq(optional($._expression), repeat1(seq(":", optional($._expression)))),
    negation: ($) => prec(3, seq("-", $._expression)),
    arithmetic: ($) =>
      choice(
        prec.left(2, seq($._expression, choice("*", "/"), $._expression)),
        prec.left(1, seq($._expression, choice("+", "-"), $._expression)),
      ),

    command_name: () => /:[a-zA-Z?][\w-]*/,
    number: () => /(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?/,
    shape: () => /\d+x\w+|(memref|tensor)<\w+>/,
    string: () => /"[^"\n]*"|'[^'\n]*'/,
    name: () => /@?[a-zA-Z_][\w$.]*|%[\w$.#]+/,
    nested_name: () => /@?[a-zA-Z_][\w$.]*::@?[a-zA-Z_][\w$.]*/,
    comment: () => /\/\/[^\r\n]*/,
    word: () => /[^\s"'()\[\]{}<>,=\/][^\s()\[\]{}<>,=]*|\/[^\s\/][^\s]*/,
    punctuation: () => /[()\[\]{}<>,=\/"']/,
    shebang: () => /#![^\r\n]*/,
  },
});
