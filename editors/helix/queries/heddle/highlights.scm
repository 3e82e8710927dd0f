; The grammar's own highlights, with Helix's names for the captures. Later patterns win.
[(comment) (shebang)] @comment
(name) @variable
(number) @constant.numeric
(string) @string
[(shape) (element_type)] @type
(command_name) @keyword
(call function: (_) @function)
(keyword_argument name: (name) @variable.parameter)
["=" "+" "-" "*" "/"] @operator
["(" ")" "[" "]" "<<<" ">>>"] @punctuation.bracket
["," ":" (punctuation)] @punctuation.delimiter
