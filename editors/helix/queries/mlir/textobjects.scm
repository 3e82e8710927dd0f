(function (region) @function.inside) @function.around
(entry) @entry.around
(comment) @comment.inside
(comment)+ @comment.around
