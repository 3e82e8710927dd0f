; The grammar's own highlights, with Helix's names for the captures. Later patterns win.
[(comment) (file_metadata)] @comment
(keyword) @keyword
"attributes" @keyword
[(value) (result_number)] @variable
(label) @label
(symbol) @function
(op_name) @function.builtin
(builtin_type) @type.builtin
(type_name) @type
[(builtin_attribute) (attribute_name)] @attribute
[(number) (dimensions)] @constant.numeric
(string) @string
(key) @variable.other.member
[(operator) "=" ">=" "<="] @operator
["(" ")" "[" "]" "{" "}" "<" ">"] @punctuation.bracket
["," ":"] @punctuation.delimiter

; Within an attribute or a type, a word is a case of an enum, a dimension or a parameter's name.
(angles (keyword) @constant)
(angles (brackets (keyword) @constant))
(angles (parentheses (keyword) @constant))
(entry (keyword) @constant)
(angles (keyword) @variable.other.member . "=")
((keyword) @constant.builtin.boolean
  (#any-of? @constant.builtin.boolean "true" "false"))

(function name: (symbol) @function)
(function parameters: (parentheses (value) @variable.parameter))
(block parameters: (parentheses (value) @variable.parameter))
