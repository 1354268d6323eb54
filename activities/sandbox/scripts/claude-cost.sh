# Claude Code's status line, with its JSON on standard input:  claude-cost.sh COST_LOG
# It shows nothing, and writes down what the conversation has cost so far.
IFS= read -r input
id=${input#*'"session_id":"'} total=${input#*'"total_cost_usd":'}
[ "$total" = "$input" ] || printf '{"conversation":"%s","total":%s}\n' "${id%%\"*}" "${total%%[,\}]*}" >>"$1"
