-- Neovim 0.11 or later. Put this in ~/.config/nvim/lsp/ and call vim.lsp.enable('acclint').
return {
  cmd = { 'acclint', 'server' },
  filetypes = { 'fortran', 'c', 'cpp', 'cuda' },
  root_markers = { 'acclint.toml', '.git' },
}
