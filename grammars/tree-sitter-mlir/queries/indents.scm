[(region) (dictionary) (parentheses) (brackets) (angles)] @indent.begin
["}" ")" "]" ">"] @indent.branch @indent.end
(block label: (label) @indent.branch)
