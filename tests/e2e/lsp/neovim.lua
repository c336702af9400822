-- Does what a person would, with Neovim's own commands, and checks what the editor then shows.

local function await(what, is_there)
  assert(vim.wait(120000, is_there, 10), 'gave up waiting for ' .. what)
end

local function press(keys)
  vim.api.nvim_feedkeys(vim.api.nvim_replace_termcodes(keys, true, false, true), 'ntx', false)
end

local function await_findings(expected)
  await('the findings ' .. expected, function()
    local found = vim.tbl_map(function(it) return it.code .. '@' .. it.col end, vim.diagnostic.get(0))
    table.sort(found)
    return table.concat(found, ' ') == expected
  end)
end

local function session()
  await('the server', function() return next(vim.lsp.buf_get_clients(0)) end)
  local client = select(2, next(vim.lsp.buf_get_clients(0)))

  press("2G2ddO  notice('😀') web::vhost { 'b': rot => web::join('a', 'b') }<Esc>")
  await_findings('missing-parameter@30 unknown-parameter@35')

  press('2G0')
  vim.ui.select = function(actions, options, choose)
    choose(vim.tbl_filter(function(it) return options.format_item(it):find('`root`') end, actions)[1])
  end
  vim.lsp.buf.code_action()
  await_findings('')

  press('2G0fv')
  vim.lsp.buf.hover()
  await('the hover', function()
    local window = vim.api.nvim_list_wins()[2]
    local lines = window and vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, true)
    return lines and vim.tbl_contains(lines, '  String $root,')
  end)

  vim.lsp.buf.definition()
  await('the definition', function() return vim.fn.expand('%:t') == 'vhost.pp' end)
  assert(vim.fn.expand('<cWORD>') == 'web::vhost')
  vim.lsp.buf.references()
  await('the references', function() return #vim.fn.getqflist() == 2 end)
  vim.cmd('cclose | buffer front.pp')

  -- The menu is shown only to a person, so this takes what would be put in it.
  press("2Goclass { 'web': po <Esc>")
  local buffer = vim.api.nvim_get_current_buf()
  local list = client.request_sync('textDocument/completion', vim.lsp.util.make_position_params(), 120000, buffer).result
  local menu = vim.lsp.util.text_document_completion_list_to_complete_items(list, 'po')
  assert(#menu == 1 and menu[1].word == 'port', vim.inspect(menu))
  press('dd')
  vim.cmd('write')

  client.stop()
  await('the end of the server', function() return client.is_stopped() end)
end

vim.o.hidden = true
local succeeded, failure = xpcall(session, debug.traceback)
io.stderr:write(failure or '')
vim.cmd(succeeded and 'qall!' or 'cquit')
