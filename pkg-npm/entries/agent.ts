export * from '../api/agent.js'
