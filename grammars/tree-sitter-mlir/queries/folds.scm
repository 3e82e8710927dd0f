[(region) (block) (dictionary) (brackets) (angles) (file_metadata)] @fold
