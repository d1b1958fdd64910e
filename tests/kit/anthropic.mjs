// The Anthropic Messages API, as the model server speaks it. Another API is another file of this shape.

const blocks = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []))
const texts = (content) => blocks(content).flatMap((block) => (block.type === 'text' ? block.text : []))
const isReminder = (text) => text.startsWith('<system-reminder>')

const cut = (text, size = text.length) =>
  Array.from({ length: Math.ceil(text.length / size) }, (_, at) => text.slice(at * size, (at + 1) * size))

const stopReason = (calls) => (calls.length ? 'tool_use' : 'end_turn')

const ERROR_TYPES = { 400: 'invalid_request_error', 401: 'authentication_error', 429: 'rate_limit_error' }

export const anthropic = {
  path: '/v1/messages',

  /** The fields of a recorded request that depend on the API. */
  read(body) {
    const sent = body.messages.filter((message) => message.role === 'user').map((message) => blocks(message.content))
    const results = sent.flat().filter((block) => block.type === 'tool_result')
    return {
      model: body.model,
      system: texts(body.system).join('\n'),
      prompt: texts(sent[0]).findLast((text) => !isReminder(text)) ?? '',
      images: sent.flat().flatMap((block) => (block.type === 'image' ? Buffer.from(block.source.data, 'base64') : [])),
      // claude adds a placeholder that cannot be called.
      tools: (body.tools ?? []).map((tool) => tool.name).filter((name) => name !== 'DeferredToolPlaceholder'),
      toolResults: results.map((block) => ({
        text: texts(block.content).join('\n'),
        isError: block.is_error === true,
      })),
    }
  },

  error: (status, message) => ({ type: 'error', error: { type: ERROR_TYPES[status] ?? 'api_error', message } }),

  /** A reply that is not streamed. */
  whole({ text, calls, usage, finish }, request, id) {
    const uses = calls.map(({ tool, input }, index) => ({
      type: 'tool_use',
      id: `toolu_${id}_${index}`,
      name: tool,
      input,
    }))
    return {
      id: `msg_${id}`,
      type: 'message',
      model: request.model,
      content: [...blocks(text), ...uses],
      stop_reason: finish ?? stopReason(calls),
      usage: { input_tokens: usage.input, output_tokens: usage.output },
    }
  },

  /** The server-sent events of a reply. */
  events({ text, calls, usage, piece, finish }, request, id) {
    const content = calls.map(({ tool, input }, index) => [
      { type: 'tool_use', id: `toolu_${id}_${index}`, name: tool, input: {} },
      ...cut(JSON.stringify(input), piece).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
    ])
    if (text !== undefined) {
      content.unshift([
        { type: 'text', text: '' },
        { type: 'text_delta', text },
      ])
    }
    const tokens = {
      input_tokens: usage.input,
      output_tokens: usage.output,
      cache_read_input_tokens: usage.cacheRead,
      cache_creation_input_tokens: usage.cacheCreation,
    }
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: request.model, content: [] }
    return [
      { type: 'message_start', message: { ...message, usage: { ...tokens, output_tokens: 0 } } },
      ...content.flatMap(([content_block, ...deltas], index) => [
        { type: 'content_block_start', index, content_block },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]),
      { type: 'message_delta', delta: { stop_reason: finish ?? stopReason(calls) }, usage: tokens },
      { type: 'message_stop' },
    ]
  },
}
