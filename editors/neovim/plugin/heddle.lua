if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("Heddle's plugin needs Neovim 0.11 or later", vim.log.levels.WARN)
  return
end

vim.lsp.enable("heddle")

vim.api.nvim_create_user_command("Heddle", function(call)
  require("heddle").dispatch(call)
end, {
  nargs = "+",
  range = true,
  desc = "Run, compile or send to the REPL",
  complete = function(typed, line)
    return require("heddle").complete(typed, line)
  end,
})
