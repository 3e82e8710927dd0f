-- A session with the plugin, in a folder that holds kernel.mlir.

local function await(what, condition)
  assert(vim.wait(120000, condition, 20), "gave up waiting for " .. what)
end

local function await_text(name, wanted)
  await(wanted, function()
    local lines = vim.fn.getbufline(vim.fn.bufnr(name), 1, "$")
    return table.concat(lines, "\n"):find(wanted, 1, true) ~= nil
  end)
end

local function await_diagnostic(code)
  local found
  await(code, function()
    found = vim.iter(vim.diagnostic.get(0)):find(function(each)
      return each.code == code
    end)
    return found ~= nil
  end)
  return found
end

local function capture_at(row, column)
  vim.treesitter.get_parser():parse(true)
  return vim.iter(vim.treesitter.get_captures_at_pos(0, row, column)):last().capture
end

vim.cmd("Heddle parsers")
vim.opt.runtimepath:append(vim.fn.stdpath("data") .. "/site")

vim.cmd.edit("tour.hd")
vim.api.nvim_buf_set_lines(0, 0, -1, false, { "1111 * 5", "func.func @f() { return }" })
assert(capture_at(1, 11) == "function", "the MLIR in a script is highlighted")
vim.cmd("1Heddle send")
await_text("term://*", "5555")
vim.api.nvim_buf_set_lines(0, 0, -1, false, { "(1111 *", " 7)" })
vim.fn.cursor(1, 1)
vim.cmd("Heddle send")
await_text("term://*", "7777")

vim.cmd("edit! kernel.mlir")
assert(capture_at(2, 9) == "function.builtin" and vim.bo.commentstring == "// %s")
await("the server", function()
  return #vim.lsp.get_clients({ name = "heddle", bufnr = 0 }) == 1
end)

local server = vim.lsp.get_clients({ name = "heddle" })[1]
local document = { textDocument = vim.lsp.util.make_text_document_params() }
local lenses = server:request_sync("textDocument/codeLens", document, 120000).result
server:exec_cmd(vim.iter(lenses):find(function(lens)
  return lens.command.command == "heddle.run"
end).command, { bufnr = 0 })
await_text("heddle://output", "first line\nsecond line")

vim.cmd("Heddle sanitize")
assert(await_diagnostic("race").lnum == 8)

assert(vim.list_contains(vim.fn.getcompletion("Heddle target gfx9", "cmdline"), "gfx942"))
vim.cmd("Heddle target gfx1100")
await_text("term://*", ":target gfx1100")
vim.cmd("Heddle isa")
await_text("heddle://kernel.s", "amdhsa--gfx1100")

vim.api.nvim_buf_set_lines(0, 4, 5, false, { "  %c64 = arith.constant : index" })
assert(await_diagnostic("syntax").lnum == 4)
io.stdout:write("all done\n")
