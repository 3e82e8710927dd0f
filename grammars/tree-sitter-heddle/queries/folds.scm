[(list) (arguments)] @fold
