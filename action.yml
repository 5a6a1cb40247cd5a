name: qcr-ci
description: Run a coding agent behind a safety gate and a sandbox, with an audit log.
branding:
  icon: shield
  color: green

inputs:
  prompt:
    description: The task. It is the operator's word, so never paste an issue or a comment here; use context.
  prompt-file:
    description: A file that holds the task, in place of prompt.
  context:
    description: Files of untrusted material for the agent, such as an issue or a failing log, one path a line.
  verify:
    description: A command that has to pass for the step to succeed.
  model:
    description: The agent's model.
  classifier-model:
    description: The gate's model. The default is the agent's.
  base-url:
    description: An OpenAI-compatible endpoint. The default is OpenAI's.
  api-key:
    description: The endpoint's key. Commands never see it.
  settings:
    description: Settings as a JSON object, or the path of a settings file.
  json-schema:
    description: A schema for the answer as a JSON object, or the path of one.
  mcp-config:
    description: MCP servers as a JSON object, or the path of an mcpServers file.
  read-only:
    description: With true, the agent can change nothing.
  sandbox:
    description: auto (the default), require or off.
  network:
    description: proxy (the default), open or none.
  max-turns:
    description: Model replies in all. The default is 200.
  timeout:
    description: Time for the run, such as 20m. The default is 45m; keep it below the job's timeout-minutes.
  max-tokens:
    description: Tokens in all.
  max-cost:
    description: Dollars in all, by the prices in the settings.
  max-consecutive-blocks:
    description: Denials in a row that end the run. The default is 3.
  max-total-blocks:
    description: Denials in all that end the run. The default is 20.
  cwd:
    description: The folder to work in.
  out:
    description: The folder for the audit log, patch and reports. The default is qcr-out.

outputs:
  status:
    description: done, failed, block_limit, classifier_unavailable, budget, provider_error, error or cancelled; empty after a usage error.
    value: ${{ steps.run.outputs.status }}
  exit_code:
    description: The exit code of qcr-ci.
    value: ${{ steps.run.outputs.exit_code }}
  result:
    description: The agent's answer. It is untrusted text, so pass it on through env.
    value: ${{ steps.run.outputs.result }}
  changed:
    description: The string true if the patch is not empty, else false.
    value: ${{ steps.run.outputs.changed }}
  patch:
    description: The path of changes.patch.
    value: ${{ steps.run.outputs.patch }}
  base_sha:
    description: The commit that the run started from.
    value: ${{ steps.run.outputs.base_sha }}
  audit_log:
    description: The path of audit.jsonl.
    value: ${{ steps.run.outputs.audit_log }}
  audit_head:
    description: The hash of the log's last line, for qcr-ci audit verify --head.
    value: ${{ steps.run.outputs.audit_head }}

runs:
  using: composite
  steps:
    - name: Get qcr-ci
      id: install
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/install.sh"

    - name: Run qcr-ci
      id: run
      shell: bash
      env:
        QCR_ACTION_BINARY: ${{ steps.install.outputs.binary }}
        INPUT_QCR_PRINT: ${{ inputs.prompt }}
        INPUT_QCR_PROMPT_FILE: ${{ inputs.prompt-file }}
        INPUT_QCR_CONTEXT: ${{ inputs.context }}
        INPUT_QCR_VERIFY: ${{ inputs.verify }}
        INPUT_QCR_MODEL: ${{ inputs.model }}
        INPUT_QCR_SAFETY_CLASSIFIER_MODEL: ${{ inputs.classifier-model }}
        INPUT_QCR_BASE_URL: ${{ inputs.base-url }}
        INPUT_QCR_API_KEY: ${{ inputs.api-key }}
        INPUT_QCR_SETTINGS: ${{ inputs.settings }}
        INPUT_QCR_JSON_SCHEMA: ${{ inputs.json-schema }}
        INPUT_QCR_MCP_CONFIG: ${{ inputs.mcp-config }}
        INPUT_QCR_READ_ONLY: ${{ inputs.read-only }}
        INPUT_QCR_SANDBOX: ${{ inputs.sandbox }}
        INPUT_QCR_NETWORK: ${{ inputs.network }}
        INPUT_QCR_MAX_TURNS: ${{ inputs.max-turns }}
        INPUT_QCR_TIMEOUT: ${{ inputs.timeout }}
        INPUT_QCR_MAX_TOKENS: ${{ inputs.max-tokens }}
        INPUT_QCR_MAX_COST: ${{ inputs.max-cost }}
        INPUT_QCR_MAX_CONSECUTIVE_BLOCKS: ${{ inputs.max-consecutive-blocks }}
        INPUT_QCR_MAX_TOTAL_BLOCKS: ${{ inputs.max-total-blocks }}
        INPUT_QCR_CWD: ${{ inputs.cwd }}
        INPUT_QCR_OUT: ${{ inputs.out }}
      # A cancel signals only the step's first process, so each script becomes the next.
      run: exec bash "$GITHUB_ACTION_PATH/.github/action/run.sh"
