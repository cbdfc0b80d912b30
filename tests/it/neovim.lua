-- Types a fault into a.f90 without saving, applies the quick fix, and records what Neovim saw.
vim.opt.runtimepath:append(arg[1])
vim.cmd('filetype on')
vim.lsp.enable('acclint')
vim.cmd.edit('a.f90')

local function await(what, condition)
  assert(vim.wait(60000, condition, 20), 'timed out waiting for ' .. what)
end

await('the server', function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end)
vim.api.nvim_buf_set_lines(0, 0, -1, true, vim.fn.readfile('unsaved.txt'))
await('a diagnostic', function() return #vim.diagnostic.get(0) > 0 end)
local diagnostics = vim.tbl_map(function(found)
  return { code = found.code, line = found.lnum, byte = found.col }
end, vim.diagnostic.get(0))

vim.api.nvim_win_set_cursor(0, { diagnostics[1].line + 1, diagnostics[1].byte })
vim.lsp.buf.code_action({ apply = true })
await('the fix to clear it', function() return #vim.diagnostic.get(0) == 0 end)

local text = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), '\n') .. '\n'
vim.fn.writefile({ vim.json.encode({ diagnostics = diagnostics, text = text }) }, 'seen.json')
