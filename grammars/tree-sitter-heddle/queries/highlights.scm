; Later patterns win.
[(comment) (shebang)] @comment
(name) @variable
(number) @number
(string) @string
[(shape) (element_type)] @type
(command_name) @keyword
(call function: (_) @function.call)
(keyword_argument name: (name) @variable.parameter)
["=" "+" "-" "*" "/"] @operator
["(" ")" "[" "]" "<<<" ">>>"] @punctuation.bracket
["," ":" (punctuation)] @punctuation.delimiter
