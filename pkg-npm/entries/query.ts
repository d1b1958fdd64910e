export * from '../query/query.js'
