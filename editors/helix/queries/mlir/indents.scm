[(region) (dictionary) (parentheses) (brackets) (angles)] @indent
["}" ")" "]" ">"] @outdent
(block label: (label) @outdent)
