export * from '../editors/codemirror/extension.js'
