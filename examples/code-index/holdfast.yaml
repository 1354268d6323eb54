# Needs ctags on the PATH. Run `holdfast up`, then `holdfast logs shell`.
fleet: code-index

plugins: [./index-plugin.mjs]

seats:
  shell:
    run: sh
