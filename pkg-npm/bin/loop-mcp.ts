import '../editors/loop-mcp/main.js'
