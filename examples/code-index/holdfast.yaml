# Needs ctags and claude on the PATH. Run `holdfast up`, and then ask where a symbol of this folder is defined:
#   holdfast send coder "Use find_symbol to find findSymbol." --wait
fleet: code-index

plugins: [./index-plugin.mjs]

seats:
  coder:
    agent: claude
