name: Flakeboard
description: Send test results to Flakeboard, and say on the pull request whether a failure is its doing.
branding:
  icon: activity
  color: purple

inputs:
  url:
    description: The Flakeboard server's address.
    required: true
  token:
    description: An upload token of the project.
    default: ""
  project:
    description: The project. By default, the repository's name.
    default: ""
  reports:
    description: JUnit files, folders or globs, one a line. With `run` and pytest, none is needed.
    default: ""
  run:
    description: A test command for `flakeboard run`, as bash would read it. Without it, `reports` are uploaded.
    default: ""
  variant:
    description: "The set-up tested, where a matrix's legs differ by more than OS and runtime."
    default: ""
  gate:
    description: With `run`, pass if a quarantine excuses every failure.
    default: "false"
  comment:
    description: "Keep one comment on the pull request. It needs the permission `pull-requests: write`."
    default: "true"
  options:
    description: Further options of the command, as bash would read them.
    default: ""
  working-directory:
    description: Where the command runs.
    default: .
  github-token:
    description: The token that writes the comment.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: own
      name: Look for Python 3.11 or later
      shell: bash
      run: |
        if python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
          echo python=python3 >> "$GITHUB_OUTPUT"
        fi
    - id: fetched
      if: ${{ !steps.own.outputs.python }}
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false # the tests keep their own Python
    - name: Install the Flakeboard client
      shell: bash
      env:
        PYTHON: ${{ steps.own.outputs.python || steps.fetched.outputs.python-path }}
      run: |
        home="$RUNNER_TEMP/flakeboard"
        if [ ! -e "$home/installed" ]; then
          "$PYTHON" -m venv "$home"
          bin="$home/bin"; [ -d "$bin" ] || bin="$home/Scripts"
          "$bin/python" -m pip install --quiet --disable-pip-version-check \
            --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH/app/flakeboard-client"
          touch "$home/installed"
        fi
    - name: Run Flakeboard
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs arrive as variables, so that a path or a label is never read as part of the script.
      env:
        FLAKEBOARD_URL: ${{ inputs.url }}
        FLAKEBOARD_TOKEN: ${{ inputs.token }}
        FLAKEBOARD_PROJECT: ${{ inputs.project }}
        GITHUB_TOKEN: ${{ inputs.comment == 'true' && inputs.github-token || '' }}
        REPORTS: ${{ inputs.reports }}
        RUN: ${{ inputs.run }}
        VARIANT: ${{ inputs.variant }}
        GATE: ${{ inputs.gate }}
        COMMENT: ${{ inputs.comment }}
        OPTIONS: ${{ inputs.options }}
      run: |
        export -n REPORTS RUN VARIANT GATE COMMENT OPTIONS
        bin="$RUNNER_TEMP/flakeboard/bin"; [ -d "$bin" ] || bin="$RUNNER_TEMP/flakeboard/Scripts"
        words=(--variant "$VARIANT")
        eval "words+=($OPTIONS)"
        if [ "$COMMENT" = true ]; then words+=(--comment); fi
        if [ "$GATE" = true ]; then words+=(--gate); fi
        while read -r path; do
          if [ -n "$path" ]; then words+=(${RUN:+--report} "$path"); fi
        done <<< "$REPORTS"
        if [ -z "$RUN" ]; then exec "$bin/flakeboard" upload "${words[@]}"; fi
        exec "$bin/flakeboard" run "${words[@]}" -- bash -eo pipefail -c "$RUN"
