-- A short editing session in Neovim's own LSP client. test_neovim.py starts it on a broken file.
local function wait_until(what, condition)
  assert(vim.wait(120000, condition, 10), "never saw " .. what)
end

local function session()
  local id = vim.lsp.start_client({ cmd = { vim.env.HEDDLE_LSP }, flags = { debounce_text_changes = 0 } })
  vim.lsp.buf_attach_client(0, id)

  local function ask(method, line, column, more)
    local params = vim.tbl_extend("force", more or {}, {
      textDocument = { uri = vim.uri_from_bufnr(0) },
      position = { line = line, character = column },
    })
    return assert(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 120000))[id].result
  end
  local function count_is(count)
    return function() return #vim.diagnostic.get(0) == count end
  end

  wait_until("both errors", count_is(2))
  assert(ask("hover", 1, 20).contents.value:find("%x : f32", 1, true))

  local place = { line = 1, character = 7 }
  local fixes = ask("codeAction", 1, 7, { range = { start = place, ["end"] = place }, context = { diagnostics = {} } })
  vim.lsp.util.apply_workspace_edit(fixes[1].edit, "utf-16")
  wait_until("the quick fix take effect", count_is(1))

  vim.cmd("normal! 3G$bcwsum")
  vim.cmd("normal! A : f32 // é😀")
  wait_until("the typing take effect", count_is(0))

  vim.lsp.util.apply_workspace_edit(ask("rename", 0, 14, { newName = "input" }), "utf-16")
  local options = { options = { tabSize = 2, insertSpaces = true } }
  vim.lsp.util.apply_text_edits(ask("formatting", 0, 0, options), vim.api.nvim_get_current_buf(), "utf-16")
  assert(ask("completion", 2, 10).items[1].label == "%sum")
  vim.cmd("write")
end

local ok, problem = pcall(session)
io.stderr:write(ok and "" or tostring(problem))
vim.cmd(ok and "quitall!" or "cquit")
