// Importing this starts the server, as the `loop-mcp` command does.

import '../editors/loop-mcp/main.js'
