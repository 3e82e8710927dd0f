[(list) (arguments)] @indent
[")" "]"] @outdent
