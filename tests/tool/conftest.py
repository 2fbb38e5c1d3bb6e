from tool_runner import tool  # noqa: F401
