// Importing this starts the server, as the `loop-mcp` command does.

import './loop-mcp/main.js'
