-- Change any of this with vim.lsp.config("heddle", { ... }).
local heddle = require("heddle")

return {
  cmd = { heddle.program("heddle-lsp") },
  filetypes = { "mlir" },
  root_markers = { ".git" },
  settings = { heddle = { target = "", device = "auto" } },
  commands = heddle.lens_commands(),
  on_attach = function(_, buffer)
    heddle.show_lenses(buffer)
  end,
}
