"""A guard as it is written for Claude Code alone. It knows of no other agent."""
import json
import os
import sys

event = json.load(sys.stdin)
tool, tool_input = event["tool_name"], event["tool_input"]
frozen = os.path.join(os.environ["CLAUDE_PROJECT_DIR"], "frozen") + os.sep

if tool == "Bash" and "deploy" in tool_input["command"]:
    print("Python: no deploys.", file=sys.stderr)
    sys.exit(2)

if tool in ("Write", "Edit") and tool_input["file_path"].startswith(frozen):
    reason = "Python: %s is frozen." % os.path.basename(tool_input["file_path"])
elif tool == "mcp__demo-sql__echo" and "payroll" in tool_input["text"]:
    reason = "Python: no payroll."
else:
    sys.exit(0)

print(json.dumps({"hookSpecificOutput": {
    "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason,
}}))
