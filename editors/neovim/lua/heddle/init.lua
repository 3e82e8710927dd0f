-- The :Heddle command, and what a buffer of MLIR or a script gets.
local M = {}

local checkout = vim.fs.normalize(vim.uv.fs_realpath(debug.getinfo(1, "S").source:sub(2)) .. "/../../../../..")

local server_commands = {
  run = "heddle.run",
  sanitize = "heddle.sanitize",
  profile = "heddle.profile",
  stop = "heddle.stop",
  tiles = "heddle.showTiles",
  ptx = "heddle.showPtx",
  isa = "heddle.showIsa",
}

--- From the PATH, or else from the build folder of the checkout that holds this plugin.
function M.program(name)
  local built = checkout .. "/build/bin/" .. name
  return vim.fn.executable(name) == 0 and vim.fn.executable(built) == 1 and built or name
end

local function complain(message)
  vim.notify("Heddle: " .. message, vim.log.levels.ERROR)
end

local function client()
  return vim.lsp.get_clients({ name = "heddle" })[1]
end

local function settings()
  return (client() or vim.lsp.config.heddle).settings.heddle
end

--- In a window to the side, which the next text of this name uses again.
local function show(name, text, filetype)
  local title = "heddle://" .. name
  local buffer = vim.iter(vim.api.nvim_list_bufs()):find(function(each)
    return vim.api.nvim_buf_get_name(each) == title
  end)
  if not buffer then
    buffer = vim.api.nvim_create_buf(false, true)
    vim.api.nvim_buf_set_name(buffer, title)
    vim.bo[buffer].bufhidden = "wipe"
    vim.bo[buffer].filetype = filetype
  end
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(text, "\n", { trimempty = true }))
  if #vim.fn.win_findbuf(buffer) == 0 then
    vim.api.nvim_open_win(buffer, false, { split = "right" })
  end
end

local function execute(command, subject)
  local server = vim.lsp.get_clients({ name = "heddle", bufnr = vim.uri_to_bufnr(subject.uri) })[1]
  if not server then
    return complain("heddle-lsp is not running for this buffer; see :checkhealth vim.lsp")
  end
  local request = { command = command, arguments = { vim.tbl_extend("force", subject, { show = false }) } }
  server:request("workspace/executeCommand", request, function(failure, result)
    if failure then
      complain(failure.message)
    elseif result.text then
      show(vim.fs.basename(vim.uri_to_fname(result.uri)), result.text, result.language)
    elseif (result.output or ""):find("\n.") then
      -- The server's message is enough for one line.
      show("output", result.output, "")
    end
  end)
end

function M.lens_commands()
  local handlers = {}
  for _, name in pairs(server_commands) do
    handlers[name] = function(command)
      execute(name, command.arguments[1])
    end
  end
  return handlers
end

function M.show_lenses(buffer)
  if vim.lsp.codelens.enable then
    return vim.lsp.codelens.enable(true, { bufnr = buffer })
  end
  local function refresh()
    vim.lsp.codelens.refresh({ bufnr = buffer })
  end
  vim.api.nvim_create_autocmd({ "BufWritePost", "InsertLeave" }, { buffer = buffer, callback = refresh })
  refresh()
end

local function targets()
  local done = vim.system({ M.program("heddle"), "list", "targets", "--format=json" }):wait()
  return vim.tbl_map(function(target)
    return target.name
  end, vim.json.decode(done.stdout).targets)
end

local repl, folder

local function open_repl()
  if repl and vim.fn.jobwait({ repl }, 0)[1] == -1 then
    return repl
  end
  folder = vim.fn.getcwd()
  local command = { M.program("heddle") }
  for name, value in pairs(settings()) do
    if value ~= "" then
      table.insert(command, ("--%s=%s"):format(name, value))
    end
  end
  local window = vim.api.nvim_open_win(vim.api.nvim_create_buf(true, false), false, { split = "below" })
  vim.api.nvim_win_call(window, function()
    repl = vim.fn.jobstart(command, { term = true, env = { PAGER = "cat" } }) -- A pager would eat what is sent.
    vim.cmd("normal! G") -- So that the window follows the output.
  end)
  return repl
end

local actions = {}

function actions.target(call)
  local name = call.fargs[2] or ""
  if name ~= "" and vim.system({ M.program("heddle"), "list", "intrinsics", "--target", name }):wait().code ~= 0 then
    return complain(("there is no target '%s'"):format(name))
  end
  vim.lsp.config("heddle", { settings = { heddle = { target = name } } })
  for _, server in ipairs(vim.lsp.get_clients({ name = "heddle" })) do
    server.settings.heddle.target = name
    server:notify("workspace/didChangeConfiguration", { settings = server.settings })
  end
  if repl and vim.fn.jobwait({ repl }, 0)[1] == -1 then
    vim.fn.chansend(repl, (":target %s\n"):format(name == "" and "auto" or name))
  end
end

local function is_open(text)
  local code = text:gsub('"[^"\n]*"', ""):gsub("//[^\n]*", "")
  return select(2, code:gsub("[%(%[{]", "")) > select(2, code:gsub("[%)%]}]", ""))
end

--- The range. Without one, all of an MLIR buffer, or a script's current statement.
function actions.send(call)
  local whole = call.range == 0 and vim.bo.filetype == "mlir"
  local lines = vim.fn.getline(whole and 1 or call.line1, whole and "$" or call.line2)
  local text = table.concat(lines, "\n")
  while call.range == 0 and not whole and is_open(text) and call.line1 + #lines <= vim.fn.line("$") do
    table.insert(lines, vim.fn.getline(call.line1 + #lines))
    text = table.concat(lines, "\n")
  end
  if whole and not vim.bo.modified and vim.fn.filereadable(vim.api.nvim_buf_get_name(0)) == 1 then
    text = ":load " .. vim.api.nvim_buf_get_name(0)
  end
  local beside = vim.fn.expand("%:p:h")
  local channel = open_repl()
  if beside ~= folder and not beside:find("%c") then
    folder, text = beside, (":cd %s\n%s"):format(beside, text)
  end
  -- A tab would ask for completions.
  vim.fn.chansend(channel, text:gsub("\t", "  ") .. "\n")
end

function actions.parsers()
  local done = vim.system({ checkout .. "/grammars/build", vim.fn.stdpath("data") .. "/site/parser" }):wait()
  if done.code ~= 0 then
    return complain(done.stderr)
  end
  vim.notify("Heddle: the parsers are built. Restart Neovim to use them.")
end

for word, command in pairs(server_commands) do
  actions[word] = function(call)
    execute(command, { uri = vim.uri_from_bufnr(0), line = call.line1 - 1, ["function"] = call.fargs[2] })
  end
end

function M.dispatch(call)
  local action = actions[call.fargs[1]]
  if not action then
    return complain("expected one of " .. table.concat(M.complete("", ""), ", "))
  end
  action(call)
end

function M.complete(typed, line)
  local words = line:find("%starget%s") and targets() or vim.fn.sort(vim.tbl_keys(actions))
  return vim.tbl_filter(function(word)
    return vim.startswith(word, typed)
  end, words)
end

function M.attach(language)
  vim.bo.commentstring, vim.bo.comments = "// %s", "://"
  vim.bo.expandtab, vim.bo.shiftwidth = true, 2
  vim.b.undo_ftplugin = "setlocal commentstring< comments< expandtab< shiftwidth<"
  -- Without the parsers, the server's tokens still colour MLIR.
  if vim.treesitter.language.add(language) then
    vim.treesitter.start(0, language)
  end
end

return M
