export * from '../api/claude-cli.js'
