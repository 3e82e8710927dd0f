vim.filetype.add({ extension = { mlir = "mlir", hd = "heddle" } })
