#!/usr/bin/env bash
# Turns the action's inputs, INPUT_QCR_*, into the QCR_* variables that qcr-ci reads, and becomes qcr-ci.
set -euo pipefail

for input in "${!INPUT_QCR_@}"; do
  variable=${input#INPUT_} value=${!input}
  unset "$input"
  case $variable in
    QCR_SETTINGS | QCR_JSON_SCHEMA | QCR_MCP_CONFIG)
      # JSON given in place, perhaps after a comment, goes into a file.
      if [[ $value =~ ^[[:space:]]*(\{|//|/\*) ]]; then
        file=$(mktemp "$RUNNER_TEMP/$variable.XXXXXX")
        printf '%s\n' "$value" > "$file"
        value=$file
      fi
      ;;
  esac
  # An input that was not given leaves the job's own variable in force.
  if [[ -n $value ]]; then
    export "$variable=$value"
  fi
done

binary=$QCR_ACTION_BINARY
unset QCR_ACTION_BINARY
exec "$binary"
