const { LanguageClient } = require('vscode-languageclient/node')

exports.activate = async (context) => {
  const server = { command: 'loop-sdk', args: ['lsp'] }
  const client = new LanguageClient('loop-sdk', server, { documentSelector: [{ language: 'loop' }] })
  context.subscriptions.push(client)
  await client.start()
}
