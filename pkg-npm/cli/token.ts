import { oneLine, table } from '../runtime/progress/format.js'
import { Database } from '../server/database.js'
import { Tokens } from '../server/tokens.js'
import { type Command, command, EXIT, UsageError } from './command.js'

export const token: Command = command({
  summary: "Manage the access tokens of this directory's server",
  operands: 'create|list|revoke [ID...]',
  options: {
    label: { type: 'string', value: 'TEXT', help: 'For create: what the token is for' },
    json: { type: 'boolean', help: 'For list: print a JSON array' },
  },
  async run([action = '', ...ids], { label, json }): Promise<number> {
    if (!['create', 'list', 'revoke'].includes(action)) throw new UsageError(`unknown action "${action}"`)
    if (action === 'create' && !label) throw new UsageError('token create needs --label')
    if (action === 'revoke' && ids.length === 0) throw new UsageError('token revoke needs an ID')
    if (action !== 'revoke' && ids.length > 0) throw new UsageError(`unexpected argument "${ids[0]}"`)
    const database = await Database.open()
    const tokens = new Tokens(database)
    try {
      if (action === 'list') console.log(json ? JSON.stringify(tokens.list(), null, 2) : listed(tokens))
      if (action === 'create') {
        const { id, token } = tokens.create(label ?? '')
        console.log(token)
        console.error(`That is token ${id}, and it will not be shown again. Give it to a client as LOOP_SDK_TOKEN.`)
      }
      const unknown = ids.filter((id) => !tokens.revoke(id))
      if (unknown.length > 0) throw new Error(`there is no token ${unknown.join(' or ')} in this directory`)
      if (action === 'revoke') console.log(`Revoked ${ids.join(', ')}.`)
      return EXIT.done
    } finally {
      database.close()
    }
  },
})

function listed(tokens: Tokens): string {
  const rows = tokens.list().map(({ id, label, createdAt, lastUsedAt, revokedAt }) => {
    return [id, oneLine(label, 40), createdAt, lastUsedAt ?? 'never', revokedAt ? 'revoked' : '']
  })
  return rows.length > 0 ? table([['ID', 'LABEL', 'CREATED', 'LAST USED', ''], ...rows]) : 'No tokens yet.'
}
