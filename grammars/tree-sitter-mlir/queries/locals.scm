[(source_file) (function) (region)] @local.scope

(alias_definition name: (_) @local.definition)
(block label: (label) @local.definition)
(results (value) @local.definition)
(function (parentheses (value) @local.definition))
(block parameters: (parentheses (value) @local.definition))

; What custom syntax binds: `%i = %first`, `iter_args(%sum = %zero)`, `(%i, %j) in (...)`.
(operation (value) @local.definition . "=")
(parentheses (value) @local.definition . "=")
(operation (parentheses (value) @local.definition) . "=")
(operation
  (parentheses (value) @local.definition)
  .
  (keyword) @_in
  (#eq? @_in "in"))

[(value) (label) (attribute_name) (type_name)] @local.reference
