"""The MCP server: step mode and the read-only history, for the agent that the user is already in."""
