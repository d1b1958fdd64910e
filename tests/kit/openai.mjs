// The OpenAI Responses API, as the model server speaks it.

const parts = (content) => (typeof content === 'string' ? [{ text: content }] : (content ?? []))
const textOf = (content) =>
  parts(content)
    .flatMap((part) => part.text ?? [])
    .join('\n')
const itemsOf = ({ input }) => (typeof input === 'string' ? [{ role: 'user', content: input }] : input)

const toolsOf = (body) => [...(body.tools ?? []), ...itemsOf(body).flatMap((item) => item.tools ?? [])]

/** Codex offers the tools of an MCP server under its name. */
const names = (tool) => tool.tools?.map((inner) => `${tool.name}__${inner.name}`) ?? tool.name ?? tool.type

export const openai = {
  path: '/v1/responses',

  read(body) {
    const items = itemsOf(body)
    const from = (...roles) => items.filter((item) => roles.includes(item.role))
    const images = from('user').flatMap((item) => parts(item.content).flatMap((part) => part.image_url ?? []))
    return {
      model: body.model,
      system: [body.instructions ?? [], from('system', 'developer').map((item) => textOf(item.content))]
        .flat()
        .join('\n'),
      prompt: textOf(from('user').at(-1)?.content),
      images: images.map((url) => Buffer.from(url.split(',')[1], 'base64')),
      tools: toolsOf(body).flatMap(names),
      toolResults: items
        .filter((item) => item.type?.endsWith('_call_output'))
        .map((item) => ({ text: textOf(item.output), isError: false })),
    }
  },

  error: (_, message) => ({ error: { type: 'invalid_request_error', message } }),

  /** A reply that is not streamed. */
  whole: (...reply) => openai.events(...reply).at(-1).response,

  /** A call whose input is text is to a free-form tool, such as `apply_patch`. */
  events({ text, calls, usage }, request, id) {
    const offered = toolsOf(request.body)
      .filter((tool) => tool.tools)
      .map((tool) => tool.name)
    const output = calls.map(({ tool, input }, index) => {
      const namespace = offered.find((name) => tool.startsWith(`${name}__`))
      const call = {
        id: `fc_${id}_${index}`,
        call_id: `call_${id}_${index}`,
        namespace,
        name: namespace ? tool.slice(namespace.length + 2) : tool,
      }
      if (typeof input === 'string') return { ...call, type: 'custom_tool_call', input }
      return { ...call, type: 'function_call', arguments: JSON.stringify(input) }
    })
    if (text !== undefined) {
      output.unshift({
        id: `msg_${id}`,
        type: 'message',
        role: 'assistant',
        content: [{ type: 'output_text', text, annotations: [] }],
      })
    }
    const tokens = {
      input_tokens: usage.input + usage.cacheRead,
      input_tokens_details: { cached_tokens: usage.cacheRead },
      output_tokens: usage.output,
      total_tokens: usage.input + usage.cacheRead + usage.output,
    }
    const response = { id: `resp_${id}`, model: request.model, created_at: 0 }
    return [
      { type: 'response.created', response },
      ...output.map((item, output_index) => ({ type: 'response.output_item.done', output_index, item })),
      { type: 'response.completed', response: { ...response, output, usage: tokens } },
    ]
  },
}
